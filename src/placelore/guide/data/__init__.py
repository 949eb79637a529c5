"""From an analyst's tables to ``Interactions``, which is all that a method learns from.

Users and places are known by their *rows*, which follow the order of their ids. The *log* is all of
the visits. An *event* is one user's visit to one place at one time, and a *pair* is a user and a
place that they have been to, however often.

Start at ``interactions.py``. A fit and an update both read their tables through ``ingest.py``.
"""
