"""Describing ground of any extent in the space of a trained atlas, a tile at a time."""
