"""Ranking and regression measures, and splits."""
