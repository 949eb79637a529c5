"""Learn what the parts of a city are like, and where people will want to go."""
