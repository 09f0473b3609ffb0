"""Convert users' files, generators, objects and parameters to the machine's input."""
