"""Multi-tape Turing machines: transition tables, file formats, and the engines that run and meter them."""
