"""Editor integration: a language server, and a cell magic for notebooks."""
