"""Texts, located by coordinates or by the id of a place."""

from collections.abc import Iterator

import pandas as pd

from placelore.inputs.formats.sheets import BEYOND
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.dates import read_times_of_day
from placelore.inputs.parsing.locations import located
from placelore.inputs.parsing.roles import PLACE, POSITION, PUBLISHED_PLACE, TIME, Schema
from placelore.inputs.reader import open_tables
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Source
from placelore.spatial.ground import lies_beyond

SCHEMA = Schema(
    "texts",
    {
        "text": "text > tweet tweet_text full_text review review_text post message body"
        " content caption comment comments tip > description > title",
        **POSITION,
        "place_id": f"{PLACE} > {PUBLISHED_PLACE}",
        "user_id": "user_id > author_id reviewer_id > user author > username screen_name"
        " > user_screen_name > uid",
        **TIME,
    },
    "text lat lon | text geometry | text place_id",
    lenient="user_id",
)


def read_texts(source: Source, options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Read texts in batches of ``text, lat, lon, place_id, user_id, time, utc``.

    The report is whole once the last batch has been taken.
    """
    for table in open_tables(source, SCHEMA, options):
        for rows in table:
            text = rows.prose("text")
            place_id = rows.ids("place_id")
            rows.leave_out(text == "", "no text")
            lat, lon = located(rows, needed=(place_id == "").to_numpy())
            time, utc = read_times_of_day(rows)
            if rows.kept.any():
                texts = rows.frame(
                    text=text,
                    lat=lat,
                    lon=lon,
                    place_id=place_id,
                    user_id=rows.text("user_id"),
                    time=time,
                    utc=utc,
                )
                yield _near(texts, options, table.report)


def _near(texts: pd.DataFrame, options: ReadOptions, report: InputReport) -> pd.DataFrame:
    """The texts that lie on the run's ground.

    The others go only now, since a file must leave the same fingerprint whatever the ground is.
    """
    if options.ground is None:
        return texts
    report.ground = options.ground.wkb
    is_beyond = lies_beyond(options.ground, texts["lat"], texts["lon"])
    report.leave_out(BEYOND, int(is_beyond.sum()))
    return texts[~is_beyond].reset_index(drop=True) if is_beyond.any() else texts
