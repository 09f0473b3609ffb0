"""Size expressions: their syntax tree, their parser and their algebra."""
