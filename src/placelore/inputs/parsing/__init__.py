"""Columns to values: roles, numbers, dates and geometry."""
