"""The default recommender: candidates from several sources, their features, and a learned ranker."""
