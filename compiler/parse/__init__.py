"""Parsing, the first pass: builds a syntax tree for the main file and for each module that it imports."""
