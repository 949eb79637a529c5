"""The experiments of the Geo-SRank paper, on any log of visits."""
