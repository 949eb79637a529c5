"""Regions, places and words in one space, and the questions that it answers."""
