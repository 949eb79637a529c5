"""What each recommender is, for a reader who has not met it."""

import inspect

from placelore.guide.registry import METHODS

OWN_LISTS = "The lists that were given with --lists. They were made outside placelore."

_BUILT_IN = {
    "default": "What placelore uses unless told otherwise. It gathers likely places from the "
    "visits, the friendships and the map, and a trained ranker puts them in order.",
    "popular": "The places with the most visitors, the same for everyone. A method that does no "
    "better has learnt nothing of people's tastes.",
    "wrmf": "Weighted matrix factorisation (Hu et al. 2008). It learns tastes from who went where "
    "and how often, and knows nothing of the map.",
    "geomf": "As wrmf, and it also learns the areas in which each user is active "
    "(Lian et al. 2014).",
    "irenmf": "As wrmf, but places that are near each other are taken to be alike "
    "(Liu et al. 2014).",
    "bpr": "Bayesian personalised ranking (Rendle et al. 2009). It learns to put a user's visited "
    "places above the others, from who went where alone.",
    "srank": "It learns to put a user's visited places above the others, and takes friends to "
    "have like tastes.",
    "geo-srank": "It learns to put a user's visited places above the others, and takes friends to "
    "have like tastes and near places to be alike (Guo et al. 2019).",
    "rank-geofm": "It learns to put a user's visited places above the others, with a taste for "
    "each place's surroundings (Li et al. 2015).",
}


def described(method: str) -> str:
    """Describe a method. One that the user registered has the first paragraph of its docstring."""
    if method in _BUILT_IN:
        return _BUILT_IN[method]
    docstring = inspect.getdoc(METHODS[method]) or ""
    return docstring.split("\n\n")[0]
