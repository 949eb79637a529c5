"""What the page of an atlas knows of one layer: its outlines, its types of area and its plot.

The *plot* shows the layer's regions on the first two principal components of their character.
"""

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.clusters import clusters
from placelore.linalg import unit
from placelore.web.outlines import outlines, positions, unwrapped
from placelore.web.packing import Part, coarse

_PLOT_SIDES = 4  # They are the left, the bottom, the right and the top, in that order.
_NO_CATEGORY = -1
_LEAST_CORRELATION = 0.3  # A category names a side of the plot only if it correlates this well.
_CLIPPED_QUANTILE = 0.95
_THIN_WEIGHT = 0.3  # In the plot, against 1 for any other region.

# The colours of KINDS in static/colours.js, and those by which a land-use plan shows some types.
PALETTE = ("orange", "purple", "green", "pink", "yellow", "red", "brown", "black", "olive")
# Olive and green come last, as they read as fields and parks.
_SPARE_COLOURS = ("orange", "pink", "yellow", "purple", "brown", "red", "black", "olive", "green")
_USUAL_COLOURS = {
    "historic centre": "purple",
    "centre": "red",
    "industry": "black",
    "woods": "green",
    "parks": "green",
    "countryside": "green",
    "outskirts": "olive",
    "few residents": "green",
    "dense housing": "orange",
    "houses": "yellow",
    "apartment blocks": "pink",
    "residential streets": "brown",
    "campuses": "purple",
}


def layer_shapes(geometries: np.ndarray, meridian: float) -> Part:
    """Pack a layer's outlines, and a point inside each region for its label."""
    lon, lat = shapely.get_coordinates(_label_points(geometries)).T
    part = outlines(geometries, meridian)
    part["spots"] = positions(lat, unwrapped(lon, meridian))
    return part


def _label_points(geometries: np.ndarray) -> np.ndarray:
    """Return the centroid of each region's largest polygon, or else some other point in it."""
    polygons, region_of_polygon = shapely.get_parts(geometries, return_index=True)
    largest_first = np.lexsort((-shapely.area(polygons), region_of_polygon))
    region_starts = np.searchsorted(region_of_polygon, np.arange(len(geometries)))
    largest = polygons[largest_first[region_starts]]
    points = shapely.centroid(largest)
    outside = ~shapely.contains(largest, points)
    points[outside] = shapely.point_on_surface(largest[outside])
    return points


def layer_facts(
    model: AtlasModel,
    period: str | None,
    layer: str,
    rows: np.ndarray,
    types: int | None,
    scores: np.ndarray,
) -> Part:
    """Pack a layer's types of area and its plot, in one period.

    Args:
        model: The atlas.
        period: The period, or None for all hours.
        layer: The layer's name.
        rows: Its rows among the atlas's regions.
        types: How many types to find, or None to let the data say.
        scores: Its regions × categories, from which the sides of the plot are named.
    """
    view = model.view(period)
    filled = view.filled[rows]
    plot = np.zeros((len(rows), 2), np.float32)
    if not filled.any():
        zeros = np.zeros(len(rows), np.uint8)
        side_names = [_NO_CATEGORY] * _PLOT_SIDES
        return {"type": zeros, "atypical": zeros, "types": [], "plot": plot, "axes": side_names}

    # Types count from 1. A region of which nothing is known has none, and gets 0.
    clustered = clusters(model, types, layer=layer, period=period)
    members = clustered.set_index("id")[["cluster", "atypical"]].astype(np.uint8)
    members = members.reindex(view.regions["id"].iloc[rows], fill_value=0)
    descriptions = clustered.drop_duplicates("cluster")[["label", "words"]]
    descriptions["differs"] = [one["differs"] for one in clustered.attrs["types"]]
    descriptions["colour"] = type_colours(descriptions["label"].tolist())

    filled_rows = rows[filled]
    weights = np.where(view.regions["thin"].iloc[filled_rows], _THIN_WEIGHT, 1)
    plot[filled] = _principal_components(unit(view.character[filled_rows]), weights)
    return {
        "type": members["cluster"].to_numpy(np.uint8),
        "atypical": members["atypical"].to_numpy(np.uint8),
        "types": descriptions.to_dict("records"),
        "plot": coarse(plot),
        "axes": _side_names(plot[filled], scores[filled]),
    }


def type_colours(labels: list[str]) -> list[int]:
    """Give each type its usual colour if that is free, and else the first that is left."""
    colour_of: dict[int, str] = {}
    for phrase, colour in _USUAL_COLOURS.items():
        uncoloured = [number for number in range(len(labels)) if number not in colour_of]
        fitting = [number for number in uncoloured if phrase in labels[number].split(" with ")[0]]
        if fitting and colour not in colour_of.values():
            colour_of[fitting[0]] = colour
    spare = (colour for colour in _SPARE_COLOURS if colour not in colour_of.values())
    chosen = [colour_of.get(number) or next(spare) for number in range(len(labels))]
    return [PALETTE.index(colour) for colour in chosen]


def _principal_components(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Project weighted vectors on their first two principal axes."""
    mean = np.average(vectors, axis=0, weights=weights)
    # A column of zeros gives a second axis even to vectors of one number.
    centred = np.pad(vectors - mean, ((0, 0), (0, 1)))
    _, eigenvectors = np.linalg.eigh((centred.T * weights) @ centred)
    largest_first = eigenvectors[:, ::-1]
    axes = largest_first[:, :2]

    # An eigenvector's sign is arbitrary, so its largest entry is made positive.
    largest_entries = axes[np.abs(axes).argmax(axis=0), [0, 1]]
    return centred @ (axes * np.sign(largest_entries))


def _side_names(plot: np.ndarray, scores: np.ndarray) -> list[int]:
    """Return the category that grows most towards each side of the plot. None is named twice."""
    # One extreme region must not name a side.
    table = pd.DataFrame(scores)
    table = table.clip(upper=table.quantile(_CLIPPED_QUANTILE), axis=1)
    centred_scores = (table - table.mean()).fillna(0).to_numpy()
    centred_plot = plot - plot.mean(axis=0)
    with_axes = unit(centred_scores.T) @ unit(centred_plot.T).T
    with_sides = np.hstack([-with_axes, with_axes])

    names = [_NO_CATEGORY] * _PLOT_SIDES
    while with_sides.max(initial=0) > _LEAST_CORRELATION:
        category, side = divmod(int(with_sides.argmax()), _PLOT_SIDES)
        names[side] = category
        with_sides[category, :] = 0
        with_sides[:, side] = 0
    return names
