"""Load words, arrays and streams as the input type that a program declares."""
