"""Tokens, bags of words, and kinds of place."""
