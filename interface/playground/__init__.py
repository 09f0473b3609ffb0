"""`spacebound play`: the local HTTP server of the browser editor, and its request handlers."""
