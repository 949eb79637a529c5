"""``predict``: spatial interpolation of a value from the rows that have it."""
