"""One module for each checked table."""
