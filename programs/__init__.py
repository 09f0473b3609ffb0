"""The library of `.sb` programs."""
