"""A small generated town, whose planted districts are a known truth."""
