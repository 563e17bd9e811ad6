"""The Ponzi signal's own tables, and the code that reads and writes them."""
