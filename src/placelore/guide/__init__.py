"""Where people will want to go: interactions, then a recommender, then answers."""
