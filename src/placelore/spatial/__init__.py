"""Joins, adjacency, grids and distances on the sphere."""
