"""Training: from checked tables to the parts of a saved guide."""
