"""The default recommender: candidates from several sources, and a learned ranker."""
