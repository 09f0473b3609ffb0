"""Readers and writers of Turing machine file formats."""
