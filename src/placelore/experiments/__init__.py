"""The experiments of both papers, with their reports."""
