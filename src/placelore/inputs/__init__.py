"""Files and frames become checked tables."""
