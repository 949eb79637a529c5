"""``predict``: filling in a value from the rows that have it."""
