"""One module for each format that a store can be read from or written to."""
