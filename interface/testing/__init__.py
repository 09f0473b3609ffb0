"""Assertions and exercises for any test runner. The imports are lazy, as pytest loads the plugin in every project."""

lazy from spacebound.testing.assertions import SpaceAssertionError, assert_claim, assert_space
lazy from spacebound.testing.exercise import Exercise, SubmissionError

__all__ = ["Exercise", "SpaceAssertionError", "SubmissionError", "assert_claim", "assert_space"]
