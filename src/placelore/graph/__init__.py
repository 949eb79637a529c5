"""Relations between nodes, and the one trainer that embeds them."""
