"""Kinds of place: the lexicon, and how strongly each place and cell of texts is of each kind."""
