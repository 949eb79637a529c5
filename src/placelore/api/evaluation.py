"""``evaluate_atlas``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from placelore import query as q
from placelore import runtime
from placelore.api.atlas import Edges, Grid, Places, Regions, Texts, Visits
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source, paths
from placelore.outputs import PathLike
from placelore.query import Form, Param, table

if TYPE_CHECKING:
    from placelore.experiments.report import Report


def evaluate_atlas(
    regions: Regions = None,
    places: Places = None,
    texts: Texts = None,
    *,
    label: Annotated[str | None, Param("The places' column of true top categories.")] = None,
    popularity: Annotated[
        Source | None, table("A count by place or region id, or a visit log.")
    ] = None,
    popularity_column: Annotated[str | None, Param("Its column, if it has several.")] = None,
    ratings: Annotated[
        Source | None, table("Your own ratings: id,category,level and perhaps other_id.")
    ] = None,
    landmarks: Annotated[
        Sequence[str],
        Param("A phrase for the test of the amount of text.", Form.LIST, flags=("--landmark",)),
    ] = (),
    methods: Annotated[
        Sequence[str] | str | None,
        Param("Default: default, tne and the simple rivals.", metavar="M,M"),
    ] = None,
    full: Annotated[bool, Param("Every method, three seeds, and the slower experiments.")] = False,
    output: PathLike | None = None,
    grid: Grid = None,
    edges: Edges = None,
    visits: Visits = None,
    dim: q.Dim = None,
    seed: q.Seed = 0,
    threads: q.Threads = None,
    quiet: q.Quiet = False,
    dask: q.Dask = None,
    **options: q.ReadKeywords,
) -> "Report":
    """Run the experiments of Paul et al. on your inputs, for several methods. They are read as by ``embed``.

    Args:
        label: A column of the places with their true top category. Training never sees it.
        popularity: A count by place, region or position; or a visit log, whose times give day and night.
        ratings: ``id, category, level`` and, for a difference, ``other_id``, in place of derived truth.
        landmarks: Phrases to look for with a little text and with all of it. Default: the places most written about.
        full: Every method, three seeds, and the slower experiments.
        output: A folder for the CSV files and ``report.html``.
    """
    from placelore.atlas.corpus.inputs import Inputs
    from placelore.experiments import report
    from placelore.experiments.atlas.run import Plan, evaluate

    files = paths(regions, places, texts, edges, visits, popularity, ratings)
    if output is not None:
        report.prepare(output)
    reading = ReadOptions(**options)
    names = methods.replace(" ", "").split(",") if isinstance(methods, str) else methods
    plan = Plan(
        names,
        label,
        popularity,
        popularity_column,
        ratings,
        list(landmarks),
        full,
        grid,
        dim,
        seed,
        dask,
    )
    with runtime.job(threads, quiet):
        result = evaluate(Inputs(regions, places, texts, edges, visits), reading, plan)
        runtime.say(describe(reading.summary()))
        if output is not None:
            runtime.say(f"Wrote {result.write(output, files)}")
    return result
