"""The ways to learn an atlas's vectors. Each takes a ``Job``, and ``registry`` lists them."""
