"""The data that every engine reads and returns: inputs, run settings, machine states and outcomes."""
