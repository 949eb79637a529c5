"""What each method of an atlas is, for a reader who has not met it."""

DESCRIPTIONS = {
    "default": "What placelore uses unless told otherwise. It learns what words mean in this city, "
    "and adds them up into places and regions.",
    "untrained": "The default method with its training left out. Training is worth its time only "
    "where the default does better than this.",
    "tne": "The method of Paul, Li and Phillips (2021). It learns regions, places and words "
    "together, from a graph of which goes with which.",
    "tne-wcr": "As tne, but its random walks over the graph make no jumps.",
    "tne-nw": "As tne, but every word of a place has the same weight.",
    "bine": "A rival from the paper on tne, which learns from plain random walks over the graph "
    "of regions, places and words.",
    "ge-poi": "A rival from the paper on tne, in which a region is the sum of its places.",
    "crossmap": "A rival from the paper on tne, which learns regions and words, and no places.",
    "tfidf": "Each region's counts of words, with rare words weighing more. Nothing is trained.",
    "counts": "Each region's number of places of each category. Nothing is trained.",
    "lookup": "The places' categories, looked up in the built-in list of kinds. Nothing is "
    "trained.",
    "density": "Only a region's area, and how many places and texts are in and round it. Nothing "
    "is trained.",
}
