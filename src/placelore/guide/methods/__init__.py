"""What a recommender is, and the baselines. Each imports its kernels in ``fit``, so that a query loads none."""
