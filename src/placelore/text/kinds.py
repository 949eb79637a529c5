"""What the name of a category says of a place. Atlases and guides share these definitions."""

import re

# Whole category names, as Foursquare, Gowalla, OpenStreetMap and Overture spell them. "Home Depot", "Funeral Home" and
# "Opera House" are not homes, so a name must be nothing but these words.
_HOME = re.compile(
    r"(building )?((my|our|own|private|family|friends?|friend s|parents|parent s|detached|semidetached|terraced) )*"
    r"(homes?|houses?|residences?|residential( building)?|apartments?( buildings?| complex)?|condos?|condominiums?"
    r"|flats?|dwellings?|detached|townhouses?|bungalows?|duplex|housing development|apartment or condo)"
    r"( (private|apartment|condo|home|house))*"
)
_PATH = re.compile(r"\s*(?:>|=|::?)\s*")


def fold(name: str) -> str:
    """A category's name without its case, punctuation or spacing."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def is_home(name: str) -> bool:
    """Whether a category, or the last step of a path such as "Community > Home (private)", is somebody's home."""
    return bool(_HOME.fullmatch(fold(_PATH.split(name)[-1])))


def matching(wanted: str, names: list[str]) -> list[int]:
    """The categories of this name; failing that, those that hold it as whole words, as "Wine Bar" holds "wine"."""
    words = fold(wanted)
    if not words:
        return [code for code, name in enumerate(names) if name == wanted]
    folded = list(enumerate(map(fold, names)))
    exact = [code for code, name in folded if name == words]
    return exact or [code for code, name in folded if f" {words} " in f" {name} "]
