"""What opened and closed between two dates, and where that is more than chance."""
