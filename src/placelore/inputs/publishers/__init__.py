"""Known layouts, turned to our roles."""
