"""The default method. A first stage finds candidates, and a learnt ranker puts them in order.

The first stage follows a person's places and friends to other places, through several *sources*.
Features are named after the source that they come from:

- ``alike``: the *links* from each place to those that are most often visited with it.
- ``peers``: the places of the users whose visits are most like the person's.
- ``near``: the nearest neighbours of the person's places.
- ``friends``: the places that their friends have in common.
- ``taste``: the factors of a small ``wrmf``, which count for someone with few places.

Each source gives a place a *sum*, and the *rough score* is their weighted total. The places with
the best rough scores are the person's *shortlist*, and those of them that get features are the
*candidates*. The ranker learns from *examples*: shortlists of users whose latest visits were
hidden from the sources.

Start at ``method.py``. A query goes through ``features``, ``groups``, ``index``, ``candidates`` and
``ranker``. A fit also goes through ``sources``, ``place_features``, ``holdout``, ``examples``,
``training`` and ``exposure``.
"""
