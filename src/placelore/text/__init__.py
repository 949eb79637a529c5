"""Tokens, vocabulary and word weights."""
