"""The guide as users meet it. The examples run in the folder that ``placelore demo`` writes."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

import pandas as pd

from placelore import outputs, runtime, storage
from placelore.api.table import public
from placelore.api.types import (
    Columns,
    Id,
    Ids,
    Kinds,
    PathLike,
    Position,
    RatingScale,
    Source,
    Time,
)
from placelore.errors import ModelFileError
from placelore.guide import (
    migration,
    registry,  # noqa: F401  Loading a guide needs its method's class.
)
from placelore.guide.model import GuideModel
from placelore.guide.queries import contents, recommend, regions, similar
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.next import next_visit
from placelore.guide.queries.people import Who
from placelore.guide.tours.outing import Outing
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe

if TYPE_CHECKING:
    from placelore.web.document import Page


class Guide:
    """Where people will want to go, learnt from a log of their visits.

    [`fit`][placelore.fit] learns a guide, and [`Guide.load`][placelore.Guide.load] opens a saved
    one. A guide never changes, so its queries may run on several threads at once. Every answer is
    a DataFrame, whose `attrs["notes"]` is a list of remarks on it, often an empty one.

    Attributes:
        path: The file that the guide was loaded from, if any.

    Examples:
        >>> import placelore
        >>> guide = placelore.Guide.load("town.guide")
        >>> len(guide.recommend("u17", k=3))
        3
    """

    kind = "guide"

    def __init__(self, model: GuideModel, path: Path | None = None) -> None:
        self.model = model
        self.path = path

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a guide that this release, or any earlier one, has saved.

        Args:
            path: The guide's file.

        Raises:
            ModelFileError: If the file is damaged, holds an atlas, or is from a later release.

        Examples:
            >>> import placelore
            >>> placelore.Guide.load("town.guide").method
            'default'
        """
        return cls.opened(storage.Archive(path))

    @classmethod
    def opened(cls, archive: storage.Archive) -> Self:
        """Return the guide in a file that is already open, as the server's workers have it."""
        if archive.kind != cls.kind:
            raise ModelFileError(
                f"{archive.path} is an {archive.kind}, and this needs a guide. "
                "`placelore fit` makes one."
            )
        return cls(migration.opened(archive), archive.path)

    @public
    def save(self, path: PathLike) -> None:
        """Write the guide as one file, which only its owner can read.

        The file holds everyone's visits and friendships, so protect it as you do the log.

        Args:
            path: The file to write. An earlier one stays whole until the new one is complete.

        Examples:
            >>> import placelore
            >>> placelore.Guide.load("town.guide").save("copy.guide")
        """
        storage.save(self.model, self.kind, path, private=True)

    # What the guide holds

    @public
    def info(self) -> pd.DataFrame:
        """Say what the guide holds, and how it was made.

        Returns:
            A table of `property` and `value`, with the settings and the account of each input.

        Examples:
            >>> import placelore
            >>> facts = placelore.Guide.load("town.guide").info()
            >>> facts.set_index("property")["value"]["times"]
            'yes'
        """
        return contents.info(self.model)

    @property
    def method(self) -> str:
        """The name of the method that the guide was fitted with."""
        return self.model.recommender.name

    @property
    def users(self) -> list[str]:
        """The ids of everyone in the visits or the friendships."""
        return self.model.data.user_ids.tolist()

    @property
    def places(self) -> pd.DataFrame:
        """The places: `place_id, name, category, lat, lon, visitors`."""
        table = self.model.data.places.table.assign(visitors=self.model.data.visitors)
        table.attrs = {"notes": []}
        return table

    @public
    def history(self, user: Id, *, geometry: bool = False) -> pd.DataFrame:
        """List a user's places, with the most visited first. This is personal data.

        Args:
            user: Whose places to list.
            geometry: Give a GeoDataFrame, with the places' points.

        Returns:
            A table of `place_id, name, lat, lon, count, category`.

        Examples:
            >>> import placelore
            >>> places = placelore.Guide.load("town.guide").history("u17")
            >>> places["count"].is_monotonic_decreasing
            True
        """
        table = contents.history(self.model, user)
        return _with_points(table) if geometry else table

    @public
    def vectors(self, kind: str = "place") -> pd.DataFrame:
        """Give the factors of each place or user.

        The dot product of a user's and a place's factors is the whole score for most methods, and
        one part of it for the default.

        Args:
            kind: Whose factors: place or user.

        Returns:
            A table that is indexed by id, with a column for each dimension.

        Examples:
            >>> import placelore
            >>> "u17" in placelore.Guide.load("town.guide").vectors("user").index
            True
        """
        return contents.vectors(self.model, kind)

    # Queries

    @public
    def recommend(
        self,
        user: Ids | None = None,
        k: int = 10,
        *,
        offset: int = 0,
        all_users: bool = False,
        visited: Ids | None = None,
        recent: Source | None = None,
        encoding: str | None = None,
        friends: Ids | None = None,
        disliked: Ids | None = None,
        words: str | None = None,
        time: Time | None = None,
        near: Position | None = None,
        within_km: float | None = None,
        among: Ids | None = None,
        category: Ids | None = None,
        exclude: Ids | None = None,
        revisits: bool = False,
        everything: bool = False,
        homes: bool = False,
        unvisited: bool = False,
        diversity: float = 0.0,
        explain: bool = False,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Recommend places for users whom the guide knows, or for a newcomer.

        Filters apply before the cut, so k places come back whenever k qualify, and a list is the
        start of any longer one. A user whom the guide lacks is a newcomer if anything describes
        them, such as `visited`, `friends`, `words` or `near`. A query with nothing gets the popular
        places.

        Args:
            user: The users to recommend for.
            k: How many results to give each.
            offset: How many to skip at the start of each list, to give a later page.
            all_users: Recommend for everyone.
            visited: Places that the person has been to, beyond those that the guide knows.
            recent: A table of `place_id` and `time`: their visits since the guide was fitted.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
            friends: The person's friends, beyond those that the guide knows.
            disliked: Places that the person did not like. Their like falls in the list too.
            words: A taste, such as "cheap ramen", or the name of a place.
            time: Favour what suits this time, such as "2026-03-06 19:30" or now, and leave out what
                is shut then.
            near: Only places round this position. The closer are favoured.
            within_km: The radius round that position. Default: all places within 1 km come first,
                then those within 2, 4 and so on, up to 100.
            among: Rank only these places.
            category: Only places of these kinds, with their varieties, or cuisines or brands.
            exclude: Places never to recommend.
            revisits: Allow places that the person has been to.
            everything: Allow stations, offices, past events and other mundane places.
            homes: Allow private homes.
            unvisited: Only places that nobody has been to yet.
            diversity: From 0, for the model's own order, to 1, for the most varied list.
            explain: Give a reason for each place.
            geometry: Give a GeoDataFrame, with the places' points.

        Returns:
            A table of `user_id, rank, place_id, score, name, category, lat, lon`. A score orders
            one person's list. It is no probability, and does not compare across people.

        Examples:
            >>> import placelore
            >>> guide = placelore.Guide.load("town.guide")
            >>> nearby = guide.recommend("u17", k=3, near=(45.0, 7.0), within_km=1)
            >>> bool((nearby["distance_km"] <= 1).all())
            True
            >>> guide.recommend(visited=["p3", "p88"])["user_id"][0]
            'newcomer'
        """
        filters = Filters(
            disliked=disliked,
            words=words,
            time=time,
            near=near,
            within_km=within_km,
            among=among,
            category=category,
            exclude=exclude,
            revisits=revisits,
            everything=everything,
            homes=homes,
            unvisited=unvisited,
            diversity=diversity,
            explain=explain,
            offset=offset,
        )
        who = Who(user, visited, friends, recent, encoding)
        table = recommend.recommend(self.model, who, k, filters, all_users=all_users)
        return _with_points(table) if geometry else table

    @public
    def batches(
        self,
        user: Ids | None = None,
        k: int = 10,
        *,
        offset: int = 0,
        all_users: bool = False,
        visited: Ids | None = None,
        recent: Source | None = None,
        encoding: str | None = None,
        friends: Ids | None = None,
        disliked: Ids | None = None,
        words: str | None = None,
        time: Time | None = None,
        near: Position | None = None,
        within_km: float | None = None,
        among: Ids | None = None,
        category: Ids | None = None,
        exclude: Ids | None = None,
        revisits: bool = False,
        everything: bool = False,
        homes: bool = False,
        unvisited: bool = False,
        diversity: float = 0.0,
        explain: bool = False,
        dask: str | None = None,
        threads: int | None = None,
        quiet: bool = True,
    ) -> Iterator[pd.DataFrame]:
        """Recommend as `recommend` does, but some hundreds of users at a time, to save memory.

        Args:
            user: The users to recommend for.
            k: How many results to give each.
            offset: How many to skip at the start of each list, to give a later page.
            all_users: Recommend for everyone.
            visited: Places that the person has been to, beyond those that the guide knows.
            recent: A table of `place_id` and `time`: their visits since the guide was fitted.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
            friends: The person's friends, beyond those that the guide knows.
            disliked: Places that the person did not like. Their like falls in the list too.
            words: A taste, such as "cheap ramen", or the name of a place.
            time: Favour what suits this time, such as "2026-03-06 19:30" or now, and leave out what
                is shut then.
            near: Only places round this position. The closer are favoured.
            within_km: The radius round that position. Default: all places within 1 km come first,
                then those within 2, 4 and so on, up to 100.
            among: Rank only these places.
            category: Only places of these kinds, with their varieties, or cuisines or brands.
            exclude: Places never to recommend.
            revisits: Allow places that the person has been to.
            everything: Allow stations, offices, past events and other mundane places.
            homes: Allow private homes.
            unvisited: Only places that nobody has been to yet.
            diversity: From 0, for the model's own order, to 1, for the most varied list.
            explain: Give a reason for each place.
            dask: Spread the work over Dask workers: "local", or the address of a scheduler.
            threads: How many threads to use. Default: one for each core.
            quiet: Print no progress and no account.

        Returns:
            The parts of the table that `recommend` would give, in order.

        Examples:
            >>> import placelore
            >>> guide = placelore.Guide.load("town.guide")
            >>> sum(map(len, guide.batches(all_users=True, k=1))) == len(guide.users)
            True
        """
        filters = Filters(
            disliked=disliked,
            words=words,
            time=time,
            near=near,
            within_km=within_km,
            among=among,
            category=category,
            exclude=exclude,
            revisits=revisits,
            everything=everything,
            homes=homes,
            unvisited=unvisited,
            diversity=diversity,
            explain=explain,
            offset=offset,
        )
        who = Who(user, visited, friends, recent, encoding)
        return recommend.batches(
            self.model,
            who,
            k,
            filters,
            all_users=all_users,
            dask=dask,
            threads=threads,
            quiet=quiet,
        )

    @public
    def recommend_regions(
        self,
        user: Ids | None = None,
        k: int = 10,
        *,
        offset: int = 0,
        visited: Ids | None = None,
        recent: Source | None = None,
        encoding: str | None = None,
        friends: Ids | None = None,
        layer: str | None = None,
        elsewhere: bool = False,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Recommend regions of the atlas that the guide was fitted with.

        Args:
            user: The users to recommend for.
            k: How many results to give each.
            offset: How many to skip at the start of each list, to give a later page.
            visited: Places that the person has been to, beyond those that the guide knows.
            recent: A table of `place_id` and `time`: their visits since the guide was fitted.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
            friends: The person's friends, beyond those that the guide knows.
            layer: When recommending regions, only those of this layer.
            elsewhere: When recommending regions, only those where the person has not been.
            geometry: Give a GeoDataFrame, with the regions' centres.

        Returns:
            The regions, best first. `visited` counts the person's places in each.

        Examples:
            >>> import placelore
            >>> guide = placelore.Guide.load("town.guide")
            >>> new = guide.recommend_regions("u17", k=2, layer="blocks", elsewhere=True)
            >>> new["visited"].tolist()
            [0, 0]
        """
        who = Who(user, visited, friends, recent, encoding)
        table = regions.recommend_regions(
            self.model, who, k, offset=offset, layer=layer, elsewhere=elsewhere
        )
        return _with_points(table) if geometry else table

    @public
    def next(
        self,
        user: Id | None = None,
        k: int = 10,
        *,
        offset: int = 0,
        time: Time | None = None,
        recent: Source | None = None,
        encoding: str | None = None,
        disliked: Ids | None = None,
        words: str | None = None,
        near: Position | None = None,
        within_km: float | None = None,
        among: Ids | None = None,
        category: Ids | None = None,
        exclude: Ids | None = None,
        homes: bool = False,
        unvisited: bool = False,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Forecast where a person goes next, revisits included.

        This is a forecast and no advice, so stations and offices count. The place where the person
        stands is never listed. It needs a guide that was fitted on visits with times.

        Args:
            user: Whose next visit to forecast. For a newcomer, give only their recent visits.
            k: How many results to give.
            offset: How many to skip at the start of the list, to give a later page.
            time: When the visit is, such as "2026-03-06 19:30" or now. Only earlier visits count,
                and what is shut then is left out. Default: they go on from their latest visit.
            recent: A table of `place_id` and `time`: their visits since the guide was fitted.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
            disliked: Places that the person did not like, which are left out.
            words: A taste, such as "cheap ramen", or the name of a place.
            near: Only places round this position. The closer are favoured.
            within_km: The radius round that position. Default: all places within 1 km come first,
                then those within 2, 4 and so on, up to 100.
            among: Rank only these places.
            category: Only places of these kinds, with their varieties, or cuisines or brands.
            exclude: Places never to list.
            homes: Allow private homes.
            unvisited: Only places that nobody has been to yet.
            geometry: Give a GeoDataFrame, with the places' points.

        Returns:
            The columns of `recommend`. A score is the logarithm of the place's chance, among those
            that the filters allow.

        Examples:
            >>> import placelore
            >>> guide = placelore.Guide.load("town.guide")
            >>> guide.next("u17", k=3, time="2025-06-06 19:30")["rank"].tolist()
            [1, 2, 3]
        """
        filters = Filters(
            disliked=disliked,
            words=words,
            time=time,
            near=near,
            within_km=within_km,
            among=among,
            category=category,
            exclude=exclude,
            homes=homes,
            unvisited=unvisited,
            offset=offset,
        )
        table = next_visit(self.model, Who(user, recent=recent, encoding=encoding), k, filters)
        return _with_points(table) if geometry else table

    @public
    def tour(
        self,
        user: Id | None = None,
        *,
        start: Id | Position,
        end: Id | Position | None = None,
        stops: int | None = None,
        hours: float | None = None,
        time: Time | None = None,
        visited: Ids | None = None,
        recent: Source | None = None,
        encoding: str | None = None,
        friends: Ids | None = None,
        disliked: Ids | None = None,
        words: str | None = None,
        near: Position | None = None,
        within_km: float | None = None,
        among: Ids | None = None,
        category: Ids | None = None,
        exclude: Ids | None = None,
        revisits: bool = False,
        everything: bool = False,
        unvisited: bool = False,
        diversity: float = 0.0,
        explain: bool = False,
        paths: bool = False,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Plan an outing on foot: some places, in the order in which to visit them.

        It weighs the person's taste, what follows what, and variety, against the walks. With a
        time, it keeps to opening hours and has a meal at mealtimes.

        Args:
            user: Whom the tour is for. Default: a newcomer.
            start: Where it starts: a place's id, or a position.
            end: Where it ends, which may be the start. Default: at its last stop.
            stops: How many stops it has, with any end that is a place. Default: as many as suit
                the hours, or else five.
            hours: The most that it may take, with the walks and the stays.
            time: When it leaves the start, such as "2026-03-06 10:00" or now.
            visited: Places that the person has been to, beyond those that the guide knows.
            recent: A table of `place_id` and `time`: their visits since the guide was fitted.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
            friends: The person's friends, beyond those that the guide knows.
            disliked: Places that the person did not like. Their like falls in the list too.
            words: A taste, such as "cheap ramen", or the name of a place.
            near: Only places round this position. The closer are favoured.
            within_km: The radius round that position.
            among: Stop only at these places.
            category: Only places of these kinds, with their varieties, or cuisines or brands.
            exclude: Places never to stop at.
            revisits: Favour the person's usual places, and allow those of `visited` and `recent`.
            everything: Allow all but homes and closed places, and plan the tour that people would
                most likely make, however little it varies.
            unvisited: Only places that nobody has been to yet.
            diversity: From 0, for the usual variety, to 1, for the most varied tour.
            explain: Give a reason for each stop.
            paths: Give the walk to each stop as a line, in well-known text.
            geometry: Give a GeoDataFrame, with the places' points.

        Returns:
            A row for each stop: `stop, place_id, name, category, lat, lon, activity`, the `walk_km`
            and `walk_min` to it, and `stay_min`. A time adds `wait_min, arrival, departure`.

        Raises:
            InputError: If no such tour is possible. The message says what to change.

        Examples:
            >>> import placelore
            >>> guide = placelore.Guide.load("town.guide")
            >>> stops = guide.tour(start="p3", end="p88", stops=5)["place_id"].tolist()
            >>> stops[0], len(stops), stops[-1]
            ('p3', 5, 'p88')
        """
        from placelore.guide.tours.itinerary import tour

        filters = Filters(
            disliked=disliked,
            words=words,
            time=time,
            near=near,
            within_km=within_km,
            among=among,
            category=category,
            exclude=exclude,
            revisits=revisits,
            everything=everything,
            unvisited=unvisited,
            diversity=diversity,
            explain=explain,
        )
        who = Who(user, visited, friends, recent, encoding)
        table = tour(self.model, who, Outing(start, end, stops, hours), filters, paths)
        return _with_points(table) if geometry else table

    @public
    def similar(
        self,
        id: Id,
        k: int = 10,
        *,
        near: Position | None = None,
        within_km: float | None = None,
        elsewhere: bool = False,
        geometry: bool = False,
    ) -> pd.DataFrame:
        """Find the places most like one place, by their visitors, their kind and their words.

        Of places that are alike, the better known and the closer come first.

        Args:
            id: The place's id.
            k: How many results to give.
            near: Only places round this position. The closer are favoured.
            within_km: The radius round that position. Default: all places within 1 km come first,
                then those within 2, 4 and so on, up to 100.
            elsewhere: Only places more than 1 km from this one.
            geometry: Give a GeoDataFrame, with the places' points.

        Returns:
            A table of `rank, id, score, name, category, lat, lon`.

        Examples:
            >>> import placelore
            >>> len(placelore.Guide.load("town.guide").similar("p3", k=3, elsewhere=True))
            3
        """
        table = similar.similar(
            self.model, id, k, near=near, within_km=within_km, elsewhere=elsewhere
        )
        return _with_points(table) if geometry else table

    # Growing

    @public
    def update(
        self,
        visits: Source | None = None,
        places: Source | None = None,
        friends: Source | None = None,
        *,
        forget: Ids | None = None,
        remove: Ids | None = None,
        rating_scale: RatingScale | None = None,
        threads: int | None = None,
        quiet: bool = False,
        kinds: Kinds | None = None,
        columns: Columns | None = None,
        timezone: str | None = None,
        date_order: str | None = None,
        crs: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Add visits, places and friends to the guide, or take users and places out.

        None of the earlier files is needed.

        Args:
            visits: More visits, with any new users and places in them.
            places: More places. For a known one, a blank cell changes nothing.
            friends: More friendships.
            forget: The users to take out, with their visits, ratings and friendships.
            remove: The places to take out, with all visits to them.
            rating_scale: The worst rating and the best. Default: the scale that the guide has.
            threads: How many threads to use. Default: one for each core.
            quiet: Print no progress and no account.
            kinds: Your own word on what some categories are, as a table of `category` and `kind`.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            timezone: The local time zone, such as Europe/Helsinki. Default: that of the
                coordinates.
            date_order: How to read a date such as 01/02/2024: dmy or mdy.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

        Returns:
            A new guide. The old one, and its file, still hold everything.

        Examples:
            >>> import placelore
            >>> guide = placelore.Guide.load("town.guide")
            >>> "u42" in guide.update(forget="u42", quiet=True).users
            False
        """
        from placelore.guide.update import updated

        reading = ReadOptions(
            columns or {},
            timezone=timezone,
            date_order=date_order,
            crs=crs,
            rating_scale=rating_scale,
            kinds=kinds,
            encoding=encoding,
        )
        with runtime.job(threads, quiet):
            model = updated(self.model, visits, places, friends, forget, remove, reading)
            guide = type(self)(model)
            if reading.reports:
                runtime.say(describe(reading.summary()))
            runtime.say(repr(guide).strip("<>"))
        return guide

    @public
    def add_places(
        self,
        places: Source,
        *,
        kinds: Kinds | None = None,
        columns: Columns | None = None,
        crs: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Add places that have just opened, without training again.

        Args:
            places: The places. Each needs an id, and should have coordinates and a category.
            kinds: Your own word on what some categories are, as a table of `category` and `kind`.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.

        Returns:
            A new guide that knows these places too.

        Examples:
            >>> import pandas as pd
            >>> import placelore
            >>> opened = pd.DataFrame([{"place_id": "blue-note", "lat": 45.001, "lon": 7.002}])
            >>> newer = placelore.Guide.load("town.guide").add_places(opened)
            >>> newer.recommend("u17", among=["blue-note"])["place_id"].tolist()
            ['blue-note']
        """
        from placelore.guide.update import with_places

        reading = ReadOptions(columns or {}, crs=crs, kinds=kinds, encoding=encoding)
        with runtime.job():
            return type(self)(with_places(self.model, places, reading))

    # Files and pages

    @public
    def export(self, path: PathLike, kind: str = "place") -> None:
        """Write the factors to a file, which only its owner can read.

        The factors of a place with one visitor are in effect that person's.

        Args:
            path: The file to write: .csv, .parquet, .geojson, .gpkg, or .txt for word2vec text.
            kind: Whose factors: place or user.

        Examples:
            >>> import placelore
            >>> placelore.Guide.load("town.guide").export("factors.parquet")
        """
        from placelore.atlas.export import SUFFIXES, write_vectors

        outputs.check_target(path, [self.path] if self.path else [], SUFFIXES)
        vectors = self.vectors(kind)
        places = self.model.data.places
        points = None
        if kind == "place" and places.located.any():
            points = outputs.points(places.table)

        # GDAL makes its files anew, readable by all. So the file is written in a private folder
        # first, and then copied into a draft that is private from its first byte.
        with TemporaryDirectory() as folder, outputs.replacing(path, private=True) as draft:
            written = Path(folder, Path(path).name)
            write_vectors(vectors, written, points)
            with written.open("rb") as source, draft.open("wb") as target:
                shutil.copyfileobj(source, target)

    @public
    def map(
        self,
        user: Id | None = None,
        k: int = 10,
        *,
        visited: Ids | None = None,
        recent: Source | None = None,
        encoding: str | None = None,
        friends: Ids | None = None,
        disliked: Ids | None = None,
        words: str | None = None,
        time: Time | None = None,
        near: Position | None = None,
        within_km: float | None = None,
        among: Ids | None = None,
        category: Ids | None = None,
        exclude: Ids | None = None,
        revisits: bool = False,
        everything: bool = False,
        homes: bool = False,
        unvisited: bool = False,
        diversity: float = 0.0,
        explain: bool = True,
        start: Id | Position | None = None,
        end: Id | Position | None = None,
        stops: int | None = None,
        hours: float | None = None,
        show: Source | None = None,
        columns: Columns | None = None,
        crs: str | None = None,
        title: str | None = None,
        credit: str | None = None,
        tiles: str | None = None,
    ) -> Page:
        """Draw one person's places beside their recommendations or a tour, as one HTML page.

        Args:
            user: Whose places and recommendations to show.
            k: How many recommendations to show, up to 1,000.
            visited: Places that the person has been to, beyond those that the guide knows.
            recent: A table of `place_id` and `time`: their visits since the guide was fitted.
            encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
            friends: The person's friends, beyond those that the guide knows.
            disliked: Places that the person did not like. Their like falls in the list too.
            words: A taste, such as "cheap ramen", or the name of a place.
            time: Favour what suits this time, such as "2026-03-06 19:30" or now, and leave out what
                is shut then.
            near: Only places round this position. The closer are favoured.
            within_km: The radius round that position. Default: all places within 1 km come first,
                then those within 2, 4 and so on, up to 100.
            among: Rank only these places.
            category: Only places of these kinds, with their varieties, or cuisines or brands.
            exclude: Places never to recommend.
            revisits: Allow places that the person has been to.
            everything: Allow stations, offices, past events and other mundane places.
            homes: Allow private homes.
            unvisited: Only places that nobody has been to yet.
            diversity: From 0, for the model's own order, to 1, for the most varied list.
            explain: Give a reason for each place.
            start: Show a tour from this place or position, as `tour` plans it.
            end: Where the tour ends.
            stops: How many stops the tour has.
            hours: The most that the tour may take.
            show: Tables to draw: answers, such as those of `access` and `sites`, or your own with
                shapes, positions or region ids. In Python, a mapping gives each its title.
            columns: The columns of roles that are not recognised by name, each under its
                TABLE.ROLE, such as places.category.
            crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
            title: The page's heading. Default: one that names the user.
            credit: A line that credits your data and tiles. OpenStreetMap is credited anyway.
            tiles: The address of street tiles, with {z}, {x} and {y}. Default: OpenStreetMap's.

        Returns:
            The page. A notebook shows it, and `save(path)` writes a file that only its owner can
            read.

        Examples:
            >>> import placelore
            >>> placelore.Guide.load("town.guide").map("u17", k=5).save("u17.html")
        """
        from placelore.web.pages import guide_page

        filters = Filters(
            disliked=disliked,
            words=words,
            time=time,
            near=near,
            within_km=within_km,
            among=among,
            category=category,
            exclude=exclude,
            revisits=revisits,
            everything=everything,
            homes=homes,
            unvisited=unvisited,
            diversity=diversity,
            explain=explain,
        )
        who = Who(user, visited, friends, recent, encoding)
        outing = Outing(start, end, stops, hours)
        return guide_page(
            self.model,
            who,
            k,
            filters,
            outing,
            show=show,
            reading=ReadOptions(columns or {}, crs=crs, encoding=encoding),
            title=title,
            credit=credit,
            tiles=tiles,
        )

    def __repr__(self) -> str:
        data = self.model.data
        return f"<Guide ({self.method}): {data.n_users:,} users, {data.n_places:,} places>"

    def _repr_html_(self) -> str:
        heading = escape(repr(self).strip("<>"))
        facts = self.info().to_html(index=False, header=False, border=0)
        return f"<p><b>{heading}</b></p>{facts}"


def _with_points(table: pd.DataFrame) -> pd.DataFrame:
    return outputs.with_geometry(table, outputs.points(table))
