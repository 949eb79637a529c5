"""Labels for types of area, which are distinct, and true of most of their members.

A label is the members' class, and the *traits* that set them apart: "dense housing with shops".
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.atlas.typology.classes import NONE
from placelore.atlas.typology.survey import Measure, Survey, ratio

# A region is "with" a use if it has a few such places, far more to its size than its city has, and
# if they are either a good share of its places, or a small share that is twice the city's.
_FEWEST_OF_A_USE = 3
_LEAST_PER_KM2 = 4
_LEAST_TIMES_CITY = 1.5
_PLENTY_PER_KM2 = 100  # With so many, it is enough to have more than the city.
_GOOD_SHARE = 0.15
_SMALL_SHARE = 0.05
_RARE_QUOTIENT = 2
# Wherever people live there are these, and a label does not mention them.
_EVERYDAY_USES = ["schools", "community venues", "sport", "services"]
# A region is "with" a sort of ground that has this share of its land, and more than in its city.
_GROUND_SHARE = 0.2
_GROUNDS = {
    "parks": ("parks",),
    "industry": ("industry",),
    "towers": ("towers",),
    "apartment blocks": ("apartment blocks",),
    "houses": ("houses",),
    "farmland": ("farmland",),
    "open land": ("open country", "wild land"),
}
# A trait goes without saying after a class whose name holds one of these.
_IMPLIED_BY = {
    "residents": ("dens", "populated", "countryside", "parks", "industry"),
    "shops": ("centre", "retail", "shopping"),
    "restaurants": ("centre",),
    "museums and sights": ("historic",),
    "colleges": ("campuses",),
    "homes": ("housing",),
    "houses": ("housing", "villages"),
    "towers": ("high-rise",),
    "workshops": ("industry",),
    "open land": ("land", "countryside", "outskirts", "parks", "streets"),
}
# A label says "high income", whatever unit ends the name of the column.
_CURRENCY = re.compile(r" (usd|eur|gbp|cad|aud|chf|rub|cny|jpy|inr|brl)( per \w+)?$", re.IGNORECASE)
_PERCENT = re.compile(r" (pct|percent)$", re.IGNORECASE)
_LEVEL = re.compile(r"(high|low)\b", re.IGNORECASE)
_MIDDLING = "middling"
_TAIL = 1 / 3  # An attribute is high in the highest third of a city's regions, and low likewise.

_MOST = 0.5  # A label holds for more than this share of the members.
_CLEARLY_MOST = 0.75  # A trait that no other type's label calls for must hold for this share.
_LEAST_EXCESS = 0.15  # And for this much more than the share of all the regions.
_FEWEST_TO_COMPARE = 3
_TRAITS_WITHOUT_A_CLASS = 2
_SECOND_CLASS_SHARE = 0.2
_MOST_TRAITS = 3
_RANGE = (0.1, 0.9)  # The quantiles that stand for the ends of a range of values.


class Trait(NamedTuple):
    """Something that a label can say after the class.

    Attributes:
        subject: The name of the use, the ground or the attribute.
        level: For an attribute, its wording, such as "high income". Else it is empty.
        holds: The regions of which it is true.
    """

    subject: str
    level: str
    holds: np.ndarray


def traits(survey: Survey) -> list[Trait]:
    """Return the traits that some of the regions have."""
    found = []
    for use, column in survey.uses.drop(columns=_EVERYDAY_USES, errors="ignore").items():
        counts = column.to_numpy()
        share = ratio(counts, survey.places)
        density = survey.against_city(counts, survey.built_km2)
        is_dense = density >= _LEAST_TIMES_CITY
        is_dense |= (density > 1) & (counts >= _PLENTY_PER_KM2 * survey.built_km2)
        is_special = (survey.against_city(counts, survey.places) >= _RARE_QUOTIENT) & (density > 1)
        stands_out = (share >= _GOOD_SHARE) & (is_dense | is_special)
        stands_out |= (share >= _SMALL_SHARE) & is_dense & is_special
        is_enough = counts >= np.maximum(_FEWEST_OF_A_USE, _LEAST_PER_KM2 * survey.built_km2)
        found.append(Trait(str(use), "", stands_out & is_enough))

    for name, fabrics in _GROUNDS.items():
        share = survey.ground(*fabrics)
        is_more = survey.against_city(share * survey.land_km2, survey.land_km2) > 1
        found.append(Trait(name, "", (share >= _GROUND_SHARE) & is_more))

    for measure in survey.attribute_measures:
        by_city = pd.Series(measure.values).groupby(survey.cities)
        percentiles = ((by_city.rank() - 0.5) / by_city.transform("count")).to_numpy()
        wording = _CURRENCY.sub("", measure.name.replace("_", " "))
        wording = _PERCENT.sub(" %", wording)
        if measure.name in survey.counts:
            wording += " density" if measure.name == survey.population else " per km²"
        if _LEVEL.match(wording):
            wording = f"“{wording}”"  # Else it would read "low high rise %".
        found.append(Trait(measure.name, f"high {wording}", percentiles > 1 - _TAIL))
        found.append(Trait(measure.name, f"low {wording}", percentiles < _TAIL))
        is_middling = (percentiles >= _TAIL) & (percentiles <= 1 - _TAIL)
        found.append(Trait(measure.name, f"{_MIDDLING} {wording}", is_middling))
    return [trait for trait in found if trait.holds.any()]


def adds_to(trait: Trait, name: str, survey: Survey) -> bool:
    """Tell whether a trait says anything that the name of a class does not."""
    if name and trait.level.startswith(_MIDDLING):
        return False
    subject = "residents" if trait.subject == survey.population else trait.subject
    return not any(word in name for word in (subject, *_IMPLIED_BY.get(subject, ())))


@dataclass
class Label:
    """A type's label.

    Attributes:
        classes: The commonest class of the members, and the next if many have that.
        traits: What else is true of most members.
        remark: Where a district is, or what tells a type from another of the same label.
    """

    classes: list[str]
    traits: list[Trait]
    remark: str = ""

    def __str__(self) -> str:
        head = " / ".join(self.classes)
        things = " and ".join(trait.subject for trait in self.traits if not trait.level)
        levels = [trait.level for trait in self.traits if trait.level]
        if things:
            head = f"{head or 'mixed area'} with {things}"
        text = ", ".join(filter(None, [head, *levels])) or "mixed area"
        return f"{text} ({self.remark})" if self.remark else text

    def holds(self, classes: np.ndarray) -> np.ndarray:
        """Mark the regions, of these classes, of which the whole label is true."""
        is_true = np.isin(classes, self.classes) if self.classes else np.ones(len(classes), bool)
        return np.all([is_true, *(trait.holds for trait in self.traits)], axis=0)


@dataclass
class _Draft:
    """A label, with the traits that it may yet take, the most telling first."""

    label: Label
    members: np.ndarray  # Marks the members of which the label is true so far.
    size: int
    spare: list[Trait]

    def may_take(self, trait: Trait) -> bool:
        """Tell whether the label would still be short, and true of most members."""
        is_new = all(trait.subject != had.subject for had in self.label.traits)
        has_room = len(self.label.traits) < _MOST_TRAITS
        return is_new and has_room and trait.holds[self.members].sum() > _MOST * self.size

    def take(self, trait: Trait) -> None:
        if self.may_take(trait):
            self.label.traits.append(trait)
            self.members = self.members & trait.holds


def labels(
    survey: Survey,
    classes: np.ndarray,
    types: np.ndarray,
    steering: Collection[str] = (),
    landmarks: Sequence[str] = (),
) -> list[Label]:
    """Label the types.

    Args:
        survey: The regions.
        classes: The class of each.
        types: The number of each one's type.
        steering: What the user made the types by. The attributes among that are named.
        landmarks: For districts, where each is.
    """
    known = traits(survey)
    steered = [measure for measure in survey.attribute_measures if measure.name in steering]
    steering = [measure.name for measure in steered]
    drafts = [
        _drafted(survey, classes, types == number, known, steering)
        for number in range(types.max() + 1)
    ]
    made = [draft.label for draft in drafts]
    for label, landmark in zip(made, landmarks, strict=False):
        label.remark = landmark
    if not steered:
        _tell_apart(drafts)
    for group in _namesakes(made):
        measure = _best_parting(steered or survey.measures, types, group)
        for number in group:
            remark = _range(measure, types == number, made[number]) if measure else ""
            made[number].remark = remark or f"type {number + 1}"

    # A type that is neither high nor low in what the user asked for gives its range instead.
    for number, label in enumerate(made):
        if steered and not label.traits and not label.remark:
            label.remark = _range(steered[0], types == number, label)

    # Two ranges can be written alike.
    for group in _namesakes(made):
        for number in group:
            made[number].remark += f", type {number + 1}"
    return made


def _drafted(
    survey: Survey,
    classes: np.ndarray,
    members: np.ndarray,
    known: list[Trait],
    steering: Collection[str],
) -> _Draft:
    """Label one type by its class and its clearest trait, or else by what the user asked for."""
    commonest = _commonest_classes(classes[members])
    # A trait that the other regions of its class have too says nothing of this type.
    peers = np.isin(classes, commonest) & ~members
    has_peers = np.count_nonzero(peers) >= _FEWEST_TO_COMPARE

    def excess(trait: Trait) -> float:
        among_peers = trait.holds[peers].mean() if has_peers else 0
        return float(trait.holds[members].mean() - max(trait.holds.mean(), among_peers))

    common = [one for one in known if one.holds[members].mean() > max(_MOST, one.holds.mean())]
    common.sort(key=excess, reverse=True)
    chosen = [trait for trait in common if trait.subject in steering]
    # Beside the user's attributes, a class is named only if it is nearly the whole type's.
    if steering:
        commonest = [one for one in commonest if np.mean(classes[members] == one) >= _CLEARLY_MOST]
    label = Label(commonest, [])
    spare = [trait for trait in common if adds_to(trait, " ".join(commonest), survey)]
    draft = _Draft(label, members & label.holds(classes), int(members.sum()), spare)

    if not steering and not commonest:
        marked = [trait for trait in spare if not trait.level.startswith(_MIDDLING)]
        chosen = (marked or spare)[:_TRAITS_WITHOUT_A_CLASS]
    elif not steering and (has_peers or draft.size >= _FEWEST_TO_COMPARE):
        clear = [trait for trait in spare if trait.holds[members].mean() >= _CLEARLY_MOST]
        chosen = [trait for trait in clear if excess(trait) >= _LEAST_EXCESS][:1]
    for trait in chosen:
        draft.take(trait)
    return draft


def _commonest_classes(classes: np.ndarray) -> list[str]:
    """Return the one or two classes that most of some regions have, if there are such."""
    counted = Counter(classes.tolist()).most_common(2)
    counted = [(name, count) for name, count in counted if name != NONE]
    names = [name for name, count in counted if count >= _SECOND_CLASS_SHARE * len(classes)]
    # A lone region is an exception, and does not lengthen a label that holds without it.
    is_second_alone = np.isin(classes, names[1:]).sum() == 1
    if is_second_alone and np.isin(classes, names[:1]).mean() > _MOST:
        return names[:1]
    if np.isin(classes, names).mean() > _MOST:
        return sorted(names)
    return []


def _namesakes(made: list[Label]) -> list[list[int]]:
    """Return the groups of types that share a label."""
    numbers_of: dict[str, list[int]] = {}
    for number, label in enumerate(made):
        numbers_of.setdefault(str(label), []).append(number)
    return [numbers for numbers in numbers_of.values() if len(numbers) > 1]


def _tell_apart(drafts: list[_Draft]) -> None:
    """Give each type that shares its label a further trait, which not all its namesakes have."""
    for _ in range(_MOST_TRAITS):
        for group in _namesakes([draft.label for draft in drafts]):
            namesakes = [drafts[number] for number in group]
            wordings = [{(one.subject, one.level) for one in draft.spare} for draft in namesakes]
            of_all = set.intersection(*wordings)
            for draft in namesakes:
                own = [one for one in draft.spare if (one.subject, one.level) not in of_all]
                trait = next(filter(draft.may_take, own), None)
                if trait is not None:
                    draft.take(trait)


def _best_parting(measures: list[Measure], types: np.ndarray, group: list[int]) -> Measure | None:
    """Return the measure, known of most members, of which some types explain the most variance."""
    in_group = np.isin(types, group)
    best = None
    best_share = 0.0
    for measure in measures:
        values = pd.Series(measure.values[in_group])
        is_known = values.notna().groupby(types[in_group]).mean().min() > _MOST
        if not is_known or values.nunique() < 2:
            continue
        share = values.groupby(types[in_group]).transform("mean").var() / values.var()
        if share > best_share:
            best = measure
            best_share = share
    return best


def _range(measure: Measure, members: np.ndarray, label: Label) -> str:
    """Write out the range that holds most members, as in "income 21,000 to 27,000"."""
    ends = dict.fromkeys(map(plain_number, np.nanquantile(measure.values[members], _RANGE)))
    text = with_unit(" to ".join(ends), measure.unit)
    if [trait.subject for trait in label.traits] == [measure.name]:
        return text
    return f"{measure.name.replace('_', ' ')} {text}"


def plain_number(value: float) -> str:
    """Write a number to two figures, or whole if it has more before the point."""
    if abs(value) >= 10:
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def with_unit(number: str, unit: str) -> str:
    """Join a number and its unit."""
    return f"{number}{unit}" if unit.startswith("%") else f"{number} {unit}".strip()
