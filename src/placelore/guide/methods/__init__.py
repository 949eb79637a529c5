"""What a recommender is, and the baselines.

A method imports its training code inside ``fit``, so that a query loads neither Numba nor SciPy.
"""
