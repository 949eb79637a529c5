"""The questions that a guide answers, whatever its method."""
