"""Where people will want to go. The modules here answer queries with NumPy and pandas; ``training`` makes models."""
