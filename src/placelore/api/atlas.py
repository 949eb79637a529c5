"""The atlas as users meet it. The examples run in the folder that ``placelore demo`` writes."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from placelore import outputs, runtime, storage
from placelore.api.table import public
from placelore.api.types import (
    Categories,
    Columns,
    Id,
    Ids,
    Kinds,
    Names,
    PathLike,
    Periods,
    Position,
    Source,
    Weights,
    Within,
)
from placelore.atlas import export, migration
from placelore.atlas.analysis import annotate, predict, sites
from placelore.atlas.analysis.jobs import in_turn
from placelore.atlas.analysis.siting.request import SiteRequest
from placelore.atlas.corpus.ids import KINDS
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import (
    about,
    changes,
    clusters,
    lookups,
    profile,
    search,
    similar,
    vectors,
)
from placelore.atlas.queries.ranking import with_shapes
from placelore.errors import InputError, ModelFileError
from placelore.inputs.options import ReadOptions
from placelore.query import as_ids

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from placelore.web.document import Page


class Atlas:
    """What the parts of a city are like: its regions, places and words in one space.

    [`embed`][placelore.embed] learns an atlas, and [`Atlas.load`][placelore.Atlas.load] opens a
    saved one. An atlas never changes: `update` and `infer` return a new one. Every answer is a
    DataFrame, whose `attrs["notes"]` is a list of remarks on it, often an empty one.

    Attributes:
        path: The file that the atlas was loaded from, if any.

    Examples:
        >>> import placelore
        >>> atlas = placelore.Atlas.load("town.atlas")
        >>> atlas.profile("old-docks")["category"][0]
        'Nightlife'
    """

    kind = "atlas"

    def __init__(self, model: AtlasModel, path: Path | None = None) -> None:
        self.model = model
        self.path = path

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open an atlas that this release, or any earlier one, has saved.

        Args:
            path: The atlas's file.

        Raises:
            ModelFileError: If the file is damaged, holds a guide, or is from a later release.

        Examples:
            >>> import placelore
            >>> placelore.Atlas.load("town.atlas").path.name
            'town.atlas'
        """
        return cls.opened(storage.Archive(path))

    @classmethod
    def opened(cls, archive: storage.Archive) -> Self:
        """Return the atlas in a file that is already open, as the server's workers have it."""
        if archive.kind != cls.kind:
            raise ModelFileError(
                f"{archive.path} is a {archive.kind}, and this needs an atlas. "
                "`placelore embed` makes one."
            )
        return cls(migration.opened(archive), archive.path)

    @public
    def save(self, path: PathLike) -> None:
        """Write the atlas as one file.

        Args:
            path: The file to write. An earlier one stays whole until the new one is complete.

        Examples:
            >>> import placelore
            >>> placelore.Atlas.load("town.atlas").save("copy.atlas")
        """
        with runtime.job():
            storage.save(lookups.indexed(self.model), self.kind, path)

    # What the atlas holds

    @public
    def info(self) -> pd.DataFrame:
        """Say what the atlas holds, and how it was made.

        Returns:
            A table of `property` and `value`, with the account of each input.

        Examples:
            >>> import placelore
            >>> facts = placelore.Atlas.load("town.atlas").info()
            >>> facts.set_index("property")["value"]["method"]
            'default'
        """
        return about.info(self.model)

    @property
    def regions(self) -> pd.DataFrame:
        """The regions: `id, layer, name, lat, lon, area_km2, places, texts, evidence, thin, city`.

        A region is `thin` if it holds less evidence than about ten places.
        """
        return _with_notes(self.model.view().regions.copy())

    @property
    def places(self) -> pd.DataFrame:
        """The places, less private homes: `place_id, lat, lon, name, category, description`."""
        return _with_notes(about.places(self.model))

    @public
    def to_geodataframe(self, kind: str = "region") -> GeoDataFrame:
        """Give `regions` with their polygons, or `places` with their points.

        Args:
            kind: Either "region" or "place".

        Returns:
            A GeoDataFrame in degrees (EPSG:4326).

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> atlas.to_geodataframe("region").geom_type[0]
            'Polygon'
            >>> atlas.to_geodataframe("place").geom_type[0]
            'Point'
        """
        if kind == "region":
            return outputs.with_geometry(self.regions, self.model.corpus.geometries)
        if kind == "place":
            places = self.places
            return outputs.with_geometry(places, outputs.points(places))
        raise InputError(f"The kind is region or place, not {kind!r}.")

    @public
    def memberships(self) -> pd.DataFrame:
        """Say which place lies in which region.

        Returns:
            A table of `place_id` and `region_id`. Private homes are not in it.

        Examples:
            >>> import placelore
            >>> list(placelore.Atlas.load("town.atlas").memberships())
            ['place_id', 'region_id']
        """
        return about.memberships(self.model)

    @public
    def vectors(
        self,
        kind: str = "region",
        *,
        space: str = "features",
        layer: str | None = None,
        period: str | None = None,
    ) -> pd.DataFrame:
        """Give the vectors of regions, places or words, ready for scikit-learn.

        Args:
            kind: Whose vectors: region, place or word.
            space: Which of a region's vectors: its learnt "features", the plain "named" numbers
                behind those, or its vector in the space "shared" with places and words.
            layer: Only the regions of this layer, or the places in them.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.

        Returns:
            A table that is indexed by id, with a column for each dimension.

        Examples:
            >>> import placelore
            >>> features = placelore.Atlas.load("town.atlas").vectors(layer="districts")
            >>> list(features.columns[:3])
            ['v0', 'v1', 'v2']
        """
        return vectors.vectors(self.model, kind, space=space, layer=layer, period=period)

    # Queries

    @public
    def similar(
        self,
        id: Id | None = None,
        k: int = 10,
        *,
        kind: str | None = None,
        layer: str | None = None,
        by: Weights | None = None,
        elsewhere: bool = False,
        other_cities: bool = False,
        city: Id | None = None,
        thin: bool = False,
        at: Position | None = None,
        radius_m: float = 500,
        period: str | None = None,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Find what is like a region, a place, a word, or a circle on the ground.

        Regions are compared by their character, and not by their size.

        Args:
            id: A region, place or word, by its id or its name.
            k: How many results to give.
            kind: What to find. Default: the same kind as the query.
            layer: Only the regions of this layer, or the places in them.
            by: What makes regions alike: form, streets, density, categories, character, trips or
                an attribute, each with a weight if you like.
            elsewhere: Leave out all that overlaps or touches the query.
            other_cities: Only regions or places of the atlas's other cities.
            city: Only those of this city, by its name, its number or one of its layers.
            thin: Allow regions that hold little evidence.
            at: The centre of a circle to ask about, in place of an id.
            radius_m: The radius of that circle, in metres.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
            geometry: Give a GeoDataFrame, with the regions' polygons or the places' points.

        Returns:
            The matches, best first. The `score` is a cosine, or with `by` a weighted mean, of
            which a column `by_NAME` holds each part.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> twins = atlas.similar("old-docks", k=3, layer="districts", elsewhere=True)
            >>> twins["name"][0]
            'Lantern Quarter'
        """
        table = similar.similar(
            self.model,
            id,
            k,
            kind=kind,
            layer=layer,
            by=by,
            elsewhere=elsewhere,
            other_cities=other_cities,
            city=city,
            thin=thin,
            at=at,
            radius_m=radius_m,
            period=period,
        )
        return with_shapes(self.model, table) if geometry else table

    @public
    def search(
        self,
        text: str,
        k: int = 10,
        *,
        kind: str = "region",
        layer: str | None = None,
        period: str | None = None,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Find the regions, places or words that best match some words.

        Misspellings are corrected, and what follows "not" or "without" is subtracted. The default
        method ranks a region by how much of it matches. The other methods rank by cosine.

        Args:
            text: What to look for.
            k: How many results to give.
            kind: What to find.
            layer: Only the regions of this layer, or the places in them.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
            geometry: Give a GeoDataFrame, with the regions' polygons or the places' points.

        Returns:
            The matches, best first, with a `score` of at most 1.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> sorted(atlas.search("live jazz", k=2, layer="districts")["name"])
            ['Lantern Quarter', 'Old Docks']
        """
        table = search.search(self.model, text, k, kind=kind, layer=layer, period=period)
        return with_shapes(self.model, table) if geometry else table

    @public
    def profile(
        self,
        *id: Ids,
        categories: Categories | None = None,
        encoding: str | None = None,
        layer: str | None = None,
        period: str | None = None,
        explain: bool = True,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Give the categories of some regions, strongest first.

        A score is a location quotient: the category's share of the region, over its share of the
        city. So 2 means twice as much as is usual.

        Args:
            *id: The regions, by their ids or names. Default: every region.
            categories: Your own categories, each with its words, in place of the nine built in.
            encoding: The encoding of that table, if it is not Unicode, such as cp1250 or cp932.
            layer: Where no region is named, only the regions of this layer.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
            explain: Add the words and places behind each score.
            geometry: Give a GeoDataFrame, with the regions' polygons.

        Returns:
            A row for each region and category, with `id`, `rank`, `category` and `score`.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> atlas.profile("old-docks", period="night")["category"][0]
            'Nightlife'
        """
        table = profile.profile(
            self.model,
            *id,
            categories=_decoded(categories, encoding),
            layer=layer,
            period=period,
            explain=explain,
        )
        return with_shapes(self.model, table) if geometry else table

    @public
    def compare(
        self,
        first: Id,
        second: Id | None = None,
        *,
        categories: Categories | None = None,
        encoding: str | None = None,
        period: str | None = None,
        other_period: str | None = None,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Subtract one region's profile from another's, or set two periods of a region together.

        Args:
            first: A region, by its id or its name.
            second: The region whose scores are subtracted. Default: the first, in another period.
            categories: Your own categories, each with its words, in place of the nine built in.
            encoding: The encoding of that table, if it is not Unicode, such as cp1250 or cp932.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
            other_period: The period of the second region, or of the first one again.
            geometry: Give a GeoDataFrame. Its shapes are empty, since a row is a category.

        Returns:
            A row for each category, with the largest `difference` first, and the two scores.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> sorted(atlas.compare("old-docks", "ledger-row")["category"][:2])
            ['Nightlife', 'Professional']
        """
        table = profile.compare(
            self.model,
            first,
            second,
            categories=_decoded(categories, encoding),
            period=period,
            other_period=other_period,
        )
        return with_shapes(self.model, table) if geometry else table

    @public
    def clusters(
        self,
        k: int | None = None,
        *,
        layer: str | None = None,
        by: Weights | None = None,
        contiguous: bool = False,
        summary: bool = False,
        period: str | None = None,
        seed: int = 0,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Group the regions into types of area, such as "dense housing with shops" or "industry".

        The types rest on built form, land use, density, places and attributes, as far as the atlas
        has those. Each label is true of most of its members.

        Args:
            k: How many types to make. Default: as many as the city has, up to 9.
            layer: Only the regions of this layer.
            by: Group by these alone: form, streets, density, categories, character, trips or an
                attribute, each with a weight if you like.
            contiguous: Make districts, each of which is in one piece.
            summary: Give a table of how each type differs from the city, and not the regions.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
            seed: The same seed gives the same types.
            geometry: Give a GeoDataFrame, with the regions' polygons. A summary has none.

        Returns:
            A row for each region of which anything is known, with its `cluster` and `label`.
            Cluster 1 is the largest. `atypical` marks a region that its label does not fit, and
            `attrs["types"]` lists the types. With `summary`, a row for each type and `measure`,
            with its `value` there, its value in the `city`, and its `unit`.

        Examples:
            >>> import placelore
            >>> types = placelore.Atlas.load("town.atlas").clusters(4, layer="blocks")
            >>> types["cluster"].nunique()
            4
        """
        table = clusters.clusters(
            self.model,
            k,
            layer=layer,
            by=by,
            contiguous=contiguous,
            summary=summary,
            period=period,
            seed=seed,
        )
        return with_shapes(self.model, table) if geometry and not summary else table

    @public
    def changes(
        self,
        since: Atlas | PathLike | None = None,
        *,
        kind: str = "region",
        layer: str | None = None,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """List what opened and closed in each region, and where that is more than chance.

        Only ground that both dates cover is compared, and the growth of the map is allowed for.

        Args:
            since: An earlier atlas of the same city. Default: this one before its last update.
            kind: Give a row for each region, or for each place that opened or closed.
            layer: Only the regions of this layer.
            geometry: Give a GeoDataFrame, with the regions' polygons or the places' points.

        Returns:
            The regions, by their `excess` over chance in standard deviations, with `changed`, the
            numbers `opened` and `closed`, their categories, and the `shift` in the mix of places.
            An update that brought no newer extract gives the twenty regions whose vectors moved
            most, and the `words` that they gained.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> later = atlas.update(remove="p17", quiet=True)
            >>> later.changes(atlas, kind="place")[["place_id", "event"]]
              place_id   event
            0      p17  closed
        """
        if since is not None and not isinstance(since, Atlas):
            since = Atlas.load(since)
        earlier = None if since is None else since.model
        table = changes.changes(self.model, earlier, kind, layer)
        return with_shapes(self.model, table) if geometry else table

    # The user's own tables

    @public
    def annotate(
        self,
        points: Source,
        *,
        radius_m: float = 400,
        layer: str | None = None,
        categories: Categories | None = None,
        period: str | None = None,
        geometry: bool = False,
        quiet: bool = False,
        columns: Columns | None = None,
        region_id: Names = (),
        timezone: str | None = None,
        date_order: str | None = None,
        crs: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Add to each row of your table its region, and the categories of its surroundings.

        Args:
            points: Your table, with coordinates.
            radius_m: How far the surroundings reach, in metres.
            layer: Take each row's region from this layer. Default: the smallest that holds it,
                and a cell of the grid only if no other does.
            categories: Your own categories, each with its words, in place of the nine built in.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
            geometry: Give a GeoDataFrame in degrees, with the rows' points or their own shapes.
            quiet: Print no progress and no account.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            region_id: The column that holds the regions' ids.
            timezone: The local time zone, such as Europe/Helsinki. Default: that of the
                coordinates.
            date_order: How to read a date such as 01/02/2024: dmy or mdy.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

        Returns:
            Your table, row for row, with a column for the region and one for each category.

        Examples:
            >>> import placelore
            >>> shops = placelore.Atlas.load("town.atlas").annotate("shops.csv", quiet=True)
            >>> "Nightlife" in shops
            True
        """
        return annotate.annotate(
            self.model,
            points,
            ReadOptions(columns or {}, region_id, timezone, date_order, crs, encoding=encoding),
            radius_m=radius_m,
            layer=layer,
            categories=_decoded(categories, encoding),
            period=period,
            geometry=geometry,
            quiet=quiet,
        )

    @public
    def predict(
        self,
        targets: Source,
        column: str,
        *,
        covariates: Names = (),
        layer: str | None = None,
        period: str | None = None,
        seed: int = 0,
        geometry: bool = False,
        quiet: bool = False,
        columns: Columns | None = None,
        region_id: Names = (),
        timezone: str | None = None,
        date_order: str | None = None,
        crs: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Estimate a value for every region or point from those that have it.

        The model is a Gaussian process on the positions and the atlas's vectors.

        Args:
            targets: The known values, by region id, place id or position.
            column: The column of the targets to estimate.
            covariates: Other columns of the targets to estimate it from.
            layer: Only the regions of this layer.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
            seed: The same seed gives the same result, on any number of threads.
            geometry: Give a GeoDataFrame, with the regions' polygons or the rows' points.
            quiet: Print no progress and no account.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            region_id: The column that holds the regions' ids.
            timezone: The local time zone, such as Europe/Helsinki. Default: that of the
                coordinates.
            date_order: How to read a date such as 01/02/2024: dmy or mdy.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

        Returns:
            A table of `id`, `actual` and `predicted`, with an 80% interval from `low` to `high`.
            `extrapolated` marks the rows that no test can speak for. `attrs["accuracy"]` holds the
            accuracy for the others, beside that of simpler models, and is blank if there are none.
            `attrs["features"]` names what mattered.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> rents = atlas.predict("rents.csv", "rent", layer="blocks", quiet=True)
            >>> bool((rents["low"] < rents["high"]).all())
            True
        """
        table = predict.predict(
            self.model,
            targets,
            column,
            ReadOptions(columns or {}, region_id, timezone, date_order, crs, encoding=encoding),
            covariates=as_ids(covariates),
            layer=layer,
            period=period,
            seed=seed,
            quiet=quiet,
        )
        return with_shapes(self.model, table) if geometry else table

    @public
    def access(
        self,
        category: Names,
        *,
        demand: str | None = None,
        walk_min: float = 10,
        layer: str | None = None,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Say who can walk to a kind of place, and who is left out, in each region.

        People are placed where the homes are, and walk along the streets at 80 m a minute. An
        atlas without streets uses straight lines. Crowding is the two-step floating catchment
        ratio of Luo and Wang (2003): each place is shared by all the people within its reach.

        Args:
            category: What to reach, such as pharmacy. With several kinds, people need them all.
                With "supermarket|convenience store", either will do.
            demand: The attribute that counts the people. Default: the atlas's population, or else
                the homes that its buildings suggest.
            walk_min: The longest walk that is within reach, in minutes.
            layer: Only the regions of this layer.
            geometry: Give a GeoDataFrame, with the regions' polygons.

        Returns:
            A row for each region, with the most people beyond reach first. `demand` is its people,
            `minutes` their median walk to the nearest place, `share_within` the share of them
            within reach, and `beyond` the number of the rest. One kind also gives
            `places_per_1000`, and several give minutes and a share for each. `unreachable` counts
            those with no route, and `edge` marks a region at the edge of the street map. The notes
            give the totals.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> table = atlas.access("cafe", walk_min=5, layer="districts")
            >>> list(table)[:6]
            ['id', 'name', 'demand', 'minutes', 'share_within', 'beyond']
        """
        from placelore.atlas.analysis.access.regions import access

        categories = [category] if isinstance(category, str) else list(category)
        with in_turn(quiet=True):
            table = access(self.model.view(), categories, demand, walk_min, layer)
        return with_shapes(self.model, table) if geometry else table

    @public
    def sites(
        self,
        category: str,
        k: int = 10,
        *,
        goal: str = "custom",
        candidates: Source | None = None,
        together: bool = False,
        own: Source | None = None,
        demand: str | None = None,
        walk_min: float | None = None,
        success: Source | None = None,
        column: str | None = None,
        radius_m: float = 400,
        period: str | None = None,
        geometry: bool = False,
        quiet: bool = False,
        columns: Columns | None = None,
        region_id: Names = (),
        timezone: str | None = None,
        date_order: str | None = None,
        crs: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Plan where to open places of some category, for the most custom or the widest coverage.

        Custom is suitability × demand × share, where the share follows Huff's model (1964). Each
        cell is chosen for what it adds to those above it.

        Args:
            category: What to open, such as "coffee shop". Such places are the competitors.
            k: How many sites to give.
            goal: What to make the most of: custom, or coverage, which is the people who are
                brought newly within reach of such a place.
            candidates: Your own candidate sites. Default: the cells of a grid.
            together: Choose the candidates as one plan, and not each on its own.
            own: Your own shops. What a site would take from them counts against it.
            demand: The attribute that is demand, such as population. Default: places and texts,
                or for coverage the population or the homes.
            walk_min: How far custom comes from, in minutes on foot, in place of a radius.
            success: How well such places do, by place id or position.
            column: The measure of success, in that table or else in your own shops.
            radius_m: How far custom comes from, in metres.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
            geometry: Give a GeoDataFrame, in which each site's shape is its catchment.
            quiet: Print no progress and no account.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            region_id: The column that holds the regions' ids.
            timezone: The local time zone, such as Europe/Helsinki. Default: that of the
                coordinates.
            date_order: How to read a date such as 01/02/2024: dmy or mdy.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

        Returns:
            The sites, best first, each with its `custom` on its own, the parts of that, what is
            `added` to the sites above it, and a `reason`. A note gives their total.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> best = atlas.sites("coffee shop", k=3, own="shops.csv", quiet=True)
            >>> best["rank"].tolist()
            [1, 2, 3]
        """
        request = SiteRequest(
            category=category,
            radius_m=radius_m,
            walk_min=walk_min,
            goal=goal,
            candidates=candidates,
            together=together,
            own=own,
            success=success,
            column=column,
            demand=demand,
        )
        reading = ReadOptions(
            columns or {}, region_id, timezone, date_order, crs, encoding=encoding
        )
        return sites.sites(
            self.model, request, reading, k=k, period=period, geometry=geometry, quiet=quiet
        )

    @public
    def infer(
        self,
        regions: Source,
        *,
        quiet: bool = False,
        columns: Columns | None = None,
        region_id: Names = (),
        timezone: str | None = None,
        date_order: str | None = None,
        crs: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Add polygons, circles or rectangles to the atlas, without training again.

        Args:
            regions: The new regions. Each file is a layer, and so is each key of a mapping.
            quiet: Print no progress and no account.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            region_id: The column that holds the regions' ids.
            timezone: The local time zone, such as Europe/Helsinki. Default: that of the
                coordinates.
            date_order: How to read a date such as 01/02/2024: dmy or mdy.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

        Returns:
            A new atlas, in which the earlier regions are exactly as they were.

        Examples:
            >>> import pandas as pd
            >>> import placelore
            >>> quay = pd.DataFrame([{"id": "quay", "lat": 44.989, "lon": 6.977, "radius_m": 400}])
            >>> more = placelore.Atlas.load("town.atlas").infer({"sites": quay}, quiet=True)
            >>> more.profile("sites/quay")["category"][0]
            'Nightlife'
        """
        from placelore.atlas.inference import infer

        reading = ReadOptions(
            columns or {}, region_id, timezone, date_order, crs, encoding=encoding
        )
        with runtime.job(None, quiet):
            return type(self)(infer(self.model, regions, reading))

    @public
    def update(
        self,
        regions: Source | None = None,
        places: Source | None = None,
        texts: Source | None = None,
        *,
        trips: Source | None = None,
        attributes: Source | None = None,
        counts: Names = (),
        rates: Names = (),
        edges: Source | None = None,
        visits: Source | None = None,
        streets: Source | None = None,
        within: Within | None = None,
        remove: Ids | None = (),
        seed: int | None = None,
        threads: int | None = None,
        quiet: bool = False,
        dask: str | None = None,
        kinds: Kinds | None = None,
        columns: Columns | None = None,
        region_id: Names = (),
        timezone: str | None = None,
        date_order: str | None = None,
        crs: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Add data to the atlas, or take some out, and train on from where it was.

        The inputs are those of `embed`. None of the earlier files is needed.

        Args:
            regions: More regions. One with a known id replaces the old one.
            places: More places. One with a known id replaces the old one.
            texts: More texts, with coordinates or place ids.
            trips: More trips between regions, places or positions.
            attributes: More numbers by region. A new value replaces the old one.
            counts: The attributes that add up, such as people.
            rates: The attributes that are averaged, such as incomes.
            edges: More weighted edges among regions, places, words or nodes of your own.
            visits: More people with the places that they visit.
            streets: An OpenStreetMap extract, which joins the street map.
            within: An area to add to the atlas's own: an administrative name in the extract, a file
                of polygons, or WEST,SOUTH,EAST,NORTH. What lies far from both is left out.
            remove: The places or regions to take out, by their exact ids.
            seed: The seed of the further training. Default: the atlas's own.
            threads: How many threads to use. Default: one for each core.
            quiet: Print no progress and no account.
            dask: Spread the work over Dask workers: "local", or the address of a scheduler.
            kinds: Your own word on what some categories are, as a table of `category` and `kind`.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            region_id: The column that holds the regions' ids.
            timezone: The local time zone, such as Europe/Helsinki. Default: that of the
                coordinates.
            date_order: How to read a date such as 01/02/2024: dmy or mdy.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

        Returns:
            A new atlas, whose `changes()` are the regions that moved most.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> fewer = atlas.update(remove="blocks/b3", quiet=True)
            >>> len(atlas.regions) - len(fewer.regions)
            1
        """
        from placelore.atlas.corpus.inputs import Inputs
        from placelore.atlas.update import update

        inputs = Inputs(regions, places, texts, edges, visits, streets, trips, attributes, within)
        reading = ReadOptions(
            columns or {},
            region_id,
            timezone,
            date_order,
            crs,
            counts,
            rates,
            kinds=kinds,
            encoding=encoding,
        )
        with runtime.job(threads, quiet):
            model = update(self.model, inputs, reading, seed, dask, as_ids(remove))
        return type(self)(model)

    @public
    def apply(
        self,
        places: Source | None = None,
        texts: Source | None = None,
        *,
        output: PathLike,
        grid: str = "h3:9",
        dask: str | None = None,
        threads: int | None = None,
        quiet: bool = False,
        kinds: Kinds | None = None,
        columns: Columns | None = None,
        region_id: Names = (),
        timezone: str | None = None,
        date_order: str | None = None,
        crs: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Describe other ground, of any extent, in this atlas's space, tile by tile.

        It trains nothing. A run that was stopped goes on from the tiles that are done.

        Args:
            places: The places of that ground, or an OpenStreetMap extract.
            texts: Its texts, with coordinates or place ids.
            output: The folder that gets the grid cells, as GeoParquet files.
            grid: The H3 cells to describe, from h3:5 to h3:11.
            dask: Spread the work over Dask workers: "local", or the address of a scheduler.
            threads: How many threads to use. Default: one for each core.
            quiet: Print no progress and no account.
            kinds: Your own word on what some categories are, as a table of `category` and `kind`.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            region_id: The column that holds the regions' ids.
            timezone: The local time zone, such as Europe/Helsinki. Default: that of the
                coordinates.
            date_order: How to read a date such as 01/02/2024: dmy or mdy.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

        Returns:
            The files that hold the cells: `tile`, `cells` and `file`.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> list(atlas.apply("places.csv", output="cells", grid="h3:8", quiet=True))
            ['tile', 'cells', 'file']
        """
        from placelore.atlas.tiling.apply import apply

        reading = ReadOptions(
            columns or {}, region_id, timezone, date_order, crs, kinds=kinds, encoding=encoding
        )
        with runtime.job(threads, quiet):
            return apply(self.model, places, texts, grid, output, reading, dask)

    # Files and pages

    @public
    def export(
        self,
        path: PathLike,
        kind: str = "region",
        *,
        space: str = "features",
        layer: str | None = None,
        period: str | None = None,
    ) -> None:
        """Write the vectors to a file, with each row's name and each region's profile.

        Args:
            path: The file to write: .csv, .parquet, .geojson, .gpkg, or .txt for word2vec text,
                which is always of the shared space.
            kind: Whose vectors: region, place or word.
            space: Which of a region's vectors: its learnt "features", the plain "named" numbers
                behind those, or its vector in the space "shared" with places and words.
            layer: Only the regions of this layer, or the places in them.
            period: Only the texts of a period: day, night, weekend, 22-4, or a named one.

        Examples:
            >>> import placelore
            >>> placelore.Atlas.load("town.atlas").export("districts.csv", layer="districts")
        """
        suffix = outputs.check_target(path, self._own_files(), export.SUFFIXES).suffix.lower()
        if suffix == ".txt":
            table = self.vectors(kind, space="shared", layer=layer, period=period)
        else:
            table = self.vectors(kind, space=space, layer=layer, period=period)
            table = vectors.labelled(self.model.view(period), kind, table)
        shapes = None
        if suffix in outputs.GDAL_DRIVERS and kind != "word":
            shapes = vectors.shapes(self.model.corpus, kind, table.index)
        export.write_vectors(table, path, shapes)

    @public
    def map(
        self,
        path: PathLike | None = None,
        *,
        show: Source | None = None,
        layer: Names | None = None,
        periods: Periods | None = None,
        predictions: Source | None = None,
        sites: Source | None = None,
        categories: Categories | None = None,
        columns: Columns | None = None,
        crs: str | None = None,
        encoding: str | None = None,
        types: int | None = None,
        search: bool = True,
        region: Id | None = None,
        words: str | None = None,
        colour: str | None = None,
        title: str | None = None,
        credit: str | None = None,
        tiles: str | None = None,
        quiet: bool = True,
    ) -> Page:
        """Draw the atlas as one HTML page that works offline.

        Args:
            path: A file to write the page to.
            show: Tables to draw: answers, such as those of `access` and `sites`, or your own with
                shapes, positions or region ids. In Python, a mapping gives each its title.
            layer: Only these layers of the atlas's regions. The page opens on the first.
            periods: The periods to offer, such as weekday-weekend or late=22-4. Default: the
                atlas's own, or else day and night.
            predictions: Results of `predict`. It is the same as giving them to show.
            sites: A result of `sites`. It is the same as giving it to show.
            categories: Your own categories, each with its words, in place of the nine built in.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
            types: How many types of area to show, up to 9.
            search: Keep the index of words, which is most of a large page.
            region: The region that is open at first.
            words: The words that shade the map at first.
            colour: What colours the map at first: types, strongest, a category, period or
                attribute, or a table that is shown or one of its columns.
            title: The page's heading. Default: the name of the atlas's file.
            credit: A line that credits your data and tiles. OpenStreetMap is credited anyway.
            tiles: The address of street tiles, with {z}, {x} and {y}. Default: OpenStreetMap's.
            quiet: Print no progress and no account.

        Returns:
            The page. A notebook shows it, `save(path)` writes it, and `html` is its text.

        Examples:
            >>> import placelore
            >>> atlas = placelore.Atlas.load("town.atlas")
            >>> atlas.map("nightlife.html", layer="districts", colour="Nightlife").title
            'town'
        """
        from placelore.web.pages import atlas_page, default_title

        if path is not None:
            outputs.check_target(path, self._own_files())
        page = atlas_page(
            self.model,
            title or default_title(self.path),
            layer=layer,
            periods=periods,
            show=[tables for tables in (show, predictions, sites) if tables is not None],
            reading=ReadOptions(columns or {}, crs=crs, encoding=encoding),
            categories=_decoded(categories, encoding),
            types=types,
            search=search,
            region=region,
            words=words,
            colour=colour,
            credit=credit,
            tiles=tiles,
            quiet=quiet,
        )
        if path is not None:
            page.save(path)
        return page

    def _own_files(self) -> list[Path]:
        """List the files that no output may replace."""
        return [self.path] if self.path else []

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(self.model.corpus.table(kind)):,} {kind}s" for kind in KINDS)
        return f"<Atlas ({self.model.recipe.method}): {sizes}>"

    def _repr_html_(self) -> str:
        heading = escape(repr(self).strip("<>"))
        return f"<p><b>{heading}</b></p>{self.info().to_html(index=False, header=False)}"


def _with_notes(table: pd.DataFrame) -> pd.DataFrame:
    """Give a property's table the list of notes that every answer has."""
    noted = table.copy(deep=False)
    noted.attrs = {"notes": []}
    return noted


def _decoded(categories: Categories | None, encoding: str | None) -> Categories | None:
    """The user's categories, read here if their table has an encoding of its own."""
    if encoding is None or categories is None or isinstance(categories, Mapping):
        return categories
    from placelore.inputs.tables.categories import read_categories

    return read_categories(categories, ReadOptions(encoding=encoding))
