"""What people choose to go to, as against what they must."""

from placelore import taxonomy
from placelore.taxonomy import Match

_EATING_AND_DRINKING = "eating and drinking"
# The pastime that each of these kinds serves, with all its varieties.
_PASTIMES = {
    "Food": _EATING_AND_DRINKING,
    "Nightlife": _EATING_AND_DRINKING,
    "Winery": _EATING_AND_DRINKING,
    "Arts & Entertainment": "culture",
    "Outdoors & Recreation": "outdoors and sport",
    "Shop": "shopping",
    "Market": "shopping",
    "Lodging": "staying the night",
    "Spa": "relaxing",
    "Massage": "relaxing",
}


def pastime(match: Match) -> str:
    """Return what people go to a kind of place for, such as "culture", or else an empty text."""
    if match.mundane:
        return ""
    served = (_PASTIMES[kind] for kind in taxonomy.lineage(match.kind) if kind in _PASTIMES)
    return next(served, "")


def is_plain_pastime(match: Match) -> bool:
    """Tell whether a kind makes a place worth recommending, though it is also a mundane one.

    A museum in a town hall is worth it, but a clinic with a pharmacy is not. Nor does a whole
    group say enough, as bridges and districts are filed under "Outdoors" too.
    """
    served = pastime(match)
    if match.kind in taxonomy.GROUPS:
        return served == _EATING_AND_DRINKING
    return bool(served) and not match.sensitive
