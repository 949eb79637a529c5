"""The Atlas: the object that answers questions."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from html import escape
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from placelore import outputs
from placelore.atlas import export, ids, profiles, search, similar
from placelore.atlas.lexicon import Lexicon
from placelore.atlas.parameters import KINDS, Categories, Kind, Layer, Period, RadiusM, Space
from placelore.atlas.view import View
from placelore.errors import InputError, ModelFileError, UnsupportedError
from placelore.inputs.options import ReadOptions
from placelore.linalg import row_numbers
from placelore.query import Count, Form, Param
from placelore.storage import Store


class Atlas:
    """Regions, places and words in one space. Every answer is a DataFrame, with any remarks in ``attrs["notes"]``.

    ``period``, wherever it appears, is one that the atlas names, or ``day``, ``night``, ``weekday``, ``weekend``, or a
    range such as ``"fri-sat 22-4"``.
    """

    def __init__(self, store: Store) -> None:
        if store.kind != "atlas":
            raise ModelFileError(
                f"{store.path} is a {store.kind}, and this needs an atlas. `placelore embed` makes one."
            )
        self.store = store
        self._views = lru_cache(maxsize=6)(lambda period: View(store, period))

    def __reduce__(self) -> tuple[type, tuple[Store]]:
        return type(self), (self.store,)

    def view(self, period: Period = None) -> View:
        """The arrays behind the queries. Not a stable interface."""
        return self._views(period)

    @property
    def regions(self) -> pd.DataFrame:
        """id, layer, name, lat, lon, area_km2, places, texts, evidence, thin, city"""
        return self.view().regions.copy()

    @property
    def places(self) -> pd.DataFrame:
        """place_id, lat, lon, name, category, description"""
        return self.view().city.places.copy()

    def memberships(self) -> pd.DataFrame:
        """Which place lies in which region: place_id, region_id."""
        city = self.view().city
        holds = city.matrix("region_places")
        columns = {
            "place_id": city.names("place").iloc[holds.indices],
            "region_id": city.names("region").iloc[row_numbers(holds)],
        }
        return pd.DataFrame({name: column.reset_index(drop=True) for name, column in columns.items()})

    def similar(
        self,
        id: Annotated[object, Param("A region, place or word.", Form.ID, argument=True, metavar="[ID]")] = None,
        k: Count = 10,
        *,
        kind: Annotated[str | None, Param("What to find. Default: the kind of ID.", choices=KINDS)] = None,
        layer: Layer = None,
        elsewhere: Annotated[bool, Param("Nothing that overlaps or touches the query.")] = False,
        other_cities: Annotated[bool, Param("Only regions of the atlas's other cities.")] = False,
        at: Annotated[tuple[float, float] | None, Param("A circle here, in place of an ID.", Form.POSITION)] = None,
        radius_m: RadiusM = 500,
        period: Period = None,
    ) -> pd.DataFrame:
        """What is like a region, place or word, or like the circle ``at`` a (lat, lon).

        Regions are compared by character, not size. ``elsewhere`` leaves out all that overlaps or touches the query.
        """
        if (id is None) == (at is None):
            raise InputError("Give either an id or a position (--at LAT,LON), and not both.")
        atlas = self
        if at is not None:
            from placelore.spatial.shapes import circle

            atlas, id = self.with_site(circle(*at, radius_m))
        return similar.similar(atlas.view(period), id, k, kind, layer, elsewhere, other_cities)

    def with_site(self, polygon: Any) -> tuple[Self, str]:
        """The atlas with one more shapely polygon, in degrees, and that polygon's id."""
        from placelore.atlas.inference import infer

        layer = "site"
        while (self.store["regions"]["layer"] == layer).any():
            layer += "_"
        site = pd.DataFrame({"id": [f"{layer}/1"], "layer": layer, "name": "", "geometry": [polygon]})
        return type(self)(infer(self.store, site)), f"{layer}/1"

    def profile(
        self,
        *id: Annotated[object, Param("Default: every region.", Form.LIST, argument=True, metavar="[ID]...")],
        categories: Categories = None,
        layer: Layer = None,
        period: Period = None,
        explain: Annotated[bool, Param("Add the words and places behind each score.")] = True,
    ) -> pd.DataFrame:
        """The regions' categories, strongest first; with no id, every region's. A score of 2 is twice the city's share.

        ``categories`` are your own: a table of ``category,words``, or a mapping from names to words.
        """
        names = [
            one for item in id for one in (item if isinstance(item, Iterable) and not isinstance(item, str) else [item])
        ]
        return profiles.profile(self.view(period), names, own_lexicon(categories), layer, explain)

    def compare(
        self,
        first: Annotated[object, Param("A region.", Form.ID, argument=True, metavar="ID")],
        second: Annotated[object, Param("Another.", Form.ID, argument=True, metavar="[ID]")] = None,
        *,
        categories: Categories = None,
        period: Period = None,
        other_period: Annotated[str | None, Param("The period of the second region, or of the same one again.")] = None,
    ) -> pd.DataFrame:
        """The first region's scores minus the second's. With ``other_period`` and one region: it against itself."""
        if second is None and other_period is None:
            raise InputError("Give a second region, or --other-period to set the region against itself.")
        other = self.view(other_period or period), first if second is None else second
        return profiles.compare((self.view(period), first), other, own_lexicon(categories))

    def search(
        self,
        text: Annotated[str, Param("What to look for.", Form.WORDS, argument=True, metavar="TEXT")],
        k: Count = 10,
        *,
        kind: Kind = "region",
        layer: Layer = None,
        period: Period = None,
    ) -> pd.DataFrame:
        """The regions, places or words that best match some words."""
        return search.search(self.view(period), text, k, kind, layer)

    def vectors(
        self, kind: str = "region", *, space: str = "features", layer: Layer = None, period: Period = None
    ) -> pd.DataFrame:
        """Vectors indexed by id.

        A region has its ``features``, and a vector in the space ``shared`` with places and words.
        """
        if space not in ("features", "shared"):
            raise InputError(f"The space is features or shared, not {space!r}.")
        view = self.view(period)
        values = view.vectors(ids.check_kind(kind), "features" if space == "features" else "vectors")
        table = export.frame(view.city.words["label"] if kind == "word" else view.city.names(kind), values)
        if layer is None:
            return table
        return table[ids.in_layer(view.regions, layer) if kind == "region" else similar.candidates(view, kind, layer)]

    def export(
        self,
        path: outputs.PathLike,
        kind: Annotated[
            str, Param("An atlas: region, place or word. A guide: place (the default) or user.")
        ] = "region",
        *,
        space: Space = "features",
        layer: Layer = None,
        period: Period = None,
    ) -> None:
        """Write vectors as .csv, .parquet, .geojson, .gpkg, or .txt (word2vec text, always of the shared space)."""
        suffix = outputs.check_target(
            path, [self.store.path] if self.store.path else [], export.SUFFIXES
        ).suffix.lower()
        table = self.vectors(kind, space="shared" if suffix == ".txt" else space, layer=layer, period=period)
        city, geometries = self.view().city, None
        if suffix in outputs.GDAL_DRIVERS and kind != "word":
            import shapely

            geometries = city.geometries if kind == "region" else shapely.points(city.places[["lon", "lat"]])
            geometries = geometries[pd.Index(city.names(kind)).get_indexer(table.index)]
        export.write_vectors(table, path, geometries)

    def changes(self) -> pd.DataFrame:
        """The regions that the last ``update`` changed most, and the words that they gained."""
        if "changes" not in self.store:
            raise UnsupportedError("This atlas has not been updated, so it has no changes.")
        return self.store["changes"].copy()

    def info(self) -> pd.DataFrame:
        """What the atlas holds and how it was made: property, value."""
        from placelore.inputs.report import describe

        manifest, view = self.store.manifest, self.view()
        layers = view.regions["layer"].value_counts(sort=False)
        facts = {
            "kind": "atlas",
            "method": manifest["method"],
            "regions": len(view.regions),
            "thin regions": int((view.regions["thin"].to_numpy() & view.filled).sum()),
            "empty regions": int((~view.filled).sum()),
            "layers": ", ".join(f"{name} ({count})" for name, count in layers.items()),
            "cities": len(self.store["city_centres"]),
            "places": len(view.city.places),
            "texts": int(np.sum(view.city.cells["texts"])),
            "words": len(view.city.words),
            "dimensions": view.vectors("region").shape[1],
            "features": view.vectors("region", "features").shape[1],
            "time zone": manifest["timezone"],
            "periods": manifest["periods"],
            "seed": manifest["seed"],
            "settings": manifest["settings"],
            **manifest["notes"],
        }
        rows = [(name, _text(value)) for name, value in facts.items()]
        rows += [("input", "; ".join(map(str.strip, describe([entry]).splitlines()))) for entry in manifest["inputs"]]
        return pd.DataFrame([row for row in rows if row[1]], columns=["property", "value"])

    def save(self, path: outputs.PathLike) -> None:
        """Write the atlas as one file."""
        self.store.save(path)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(self.store[f'{kind}s']):,} {kind}s" for kind in ids.KINDS)
        return f"<Atlas ({self.store.manifest['method']}): {sizes}>"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(repr(self)[1:-1])}</b></p>{self.info().to_html(index=False, header=False)}"


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={one}" for name, one in value.items() if one is not None)
    return ", ".join(value) if isinstance(value, list) else str(value)


def own_lexicon(categories: Categories) -> Lexicon | None:
    """The user's categories, from a mapping or a table."""
    if categories is None:
        return None
    if isinstance(categories, Mapping):
        return Lexicon.from_words(categories)  # type: ignore[arg-type]
    from placelore.inputs.tables.categories import read_categories

    return Lexicon.from_words(read_categories(categories, ReadOptions()))
