"""Answers on a map. ``looks`` says how each sort is drawn, and ``layers`` packs it for a page."""
