"""Resolution, the second pass: binds each name in the syntax trees to a symbol, and evaluates declared types."""
