"""How each type of area differs from its city, in plain units."""

import numpy as np
import pandas as pd

from placelore.atlas.typology.labels import Label, plain_number, with_unit
from placelore.atlas.typology.survey import Measure, Survey
from placelore.streets import fabric

_ROWS_A_TYPE = 6
_ROWS_IN_A_SENTENCE = 3
_LESS_WEIGHT = 0.7  # What a type has tells more than what it lacks.
_CLEAR_RATIO = 1.25  # A density or a share that is nearer than this to the city's tells little.
_SAME = 0.005  # A value within this share of the city's is no difference.
_SLIGHT_WEIGHT = 0.1
_LEAST_LAND_PERCENT = 10  # A sort of ground is worth telling if the type or the city has so much.
_FEWEST_PLACES = 3  # And a use, if the type has or would be expected to have so many places of it.
_COLUMNS = ["type", "measure", "value", "city", "unit", "effect"]


def differences(survey: Survey, types: np.ndarray, named: list[Label]) -> pd.DataFrame:
    """Return the measures in which each type differs most: type, measure, value, city and unit.

    A measure's *effect* is the distance of the members' mean from that of all the regions, in
    standard deviations. A type in several cities is set against the mean of its members' cities.
    What a type's label names comes first.
    """
    tables = [_compared(measure, survey, types) for measure in survey.measures]
    table = pd.concat(tables) if tables else pd.DataFrame(columns=_COLUMNS)
    subjects = [{trait.subject for trait in label.traits} for label in named]
    pairs = zip(table["type"], table["measure"], strict=True)
    table["is_named"] = [measure in subjects[number] for number, measure in pairs]
    table = table.sort_values(["type", "is_named", "effect"], ascending=[True, False, False])
    return table.groupby("type").head(_ROWS_A_TYPE)


def _compared(measure: Measure, survey: Survey, types: np.ndarray) -> pd.DataFrame:
    """Return a row for each type of which a measure is mostly known, and worth telling."""
    values = pd.Series(measure.values)
    of_city = measure.pooled(survey.cities)[survey.cities]
    value = measure.pooled(types)
    city = pd.Series(of_city).groupby(types).mean().to_numpy()

    # Densities are skewed, and their roots much less so.
    if measure.unit == "per km²":
        values = values.clip(lower=0) ** 0.5
    offsets = values - values.groupby(survey.cities).transform("mean")
    effect = (offsets.groupby(types).mean() / (offsets.std() or np.nan)).fillna(0).to_numpy()

    is_told = values.notna().groupby(types).mean().to_numpy() > 0.5
    is_told &= ~np.isclose(value, city, rtol=_SAME, atol=0)
    is_told &= effect * (value - city) >= 0
    # One large member must not speak for the type.
    sides = pd.Series(np.sign(measure.values - of_city)).groupby(types).mean().to_numpy()
    is_told &= sides * (value - city) >= 0
    if measure.name == fabric.UNMAPPED:
        is_told &= value > city
    larger = np.fmax(value, city)
    if measure.unit == "% of the land":
        is_told &= larger >= _LEAST_LAND_PERCENT
    elif measure.name in survey.uses and not survey.of_texts:
        is_told &= larger * np.bincount(types, survey.land_km2) >= _FEWEST_PLACES

    strength = np.where(effect > 0, effect, -_LESS_WEIGHT * effect)
    if measure.unit:
        strength[larger < _CLEAR_RATIO * np.fmin(value, city)] *= _SLIGHT_WEIGHT
    table = pd.DataFrame(
        {
            "type": np.arange(len(value)),
            "measure": measure.name,
            "value": value,
            "city": city,
            "unit": measure.unit,
            "effect": strength,
        }
    )
    return table[is_told]


def sentence(rows: pd.DataFrame) -> str:
    """Write out a type's first differences, as in "shops 210 per km² (city 35)"."""
    parts = []
    for row in rows.head(_ROWS_IN_A_SENTENCE).to_dict("records"):
        value = with_unit(plain_number(row["value"]), row["unit"])
        sign = "%" if row["unit"].startswith("%") else ""
        parts.append(f"{row['measure']} {value} (city {plain_number(row['city'])}{sign})")
    return "; ".join(parts)
