"""The next visit: the same two stages, over a person's own routine."""
