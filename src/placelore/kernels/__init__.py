"""Compiled loops over plain arrays. Nothing here knows about cities."""
