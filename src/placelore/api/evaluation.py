"""``evaluate_atlas``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from placelore import runtime
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.sources import Source, paths
from placelore.outputs import PathLike

if TYPE_CHECKING:
    from placelore.experiments.report import Report


def evaluate_atlas(
    regions: Source | None = None, places: Source | None = None, texts: Source | None = None, *,
    label: str | None = None, popularity: Source | None = None, popularity_column: str | None = None,
    ratings: Source | None = None, landmarks: Sequence[str] = (), methods: Sequence[str] | str | None = None,
    full: bool = False, output: PathLike | None = None, grid: str | None = None, edges: Source | None = None,
    visits: Source | None = None, dim: int | None = None, seed: int = 0, threads: int | None = None,
    quiet: bool = False, dask: str | None = None, **options: Any,
) -> "Report":  # fmt: skip
    """Run the experiments of Paul et al. on your inputs, for several methods. The inputs are those of ``embed``.

    Args:
        label: A column of the places with their true top category. Training never sees it.
        popularity: A count by place, region or position; or a visit log, whose times give day and night.
        ratings: ``id, category, level`` and, for a difference, ``other_id``, in place of derived truth.
        landmarks: Phrases to look for with a little text and with all of it. Default: the places most written about.
        full: Every method, three seeds, and the slower experiments.
        output: A folder for the CSV files and ``report.html``.
    """
    from placelore.atlas.gathering import Inputs
    from placelore.experiments import report
    from placelore.experiments.atlas.run import Plan, evaluate

    files = paths(regions, places, texts, edges, visits, popularity, ratings)
    if output is not None:
        report.prepare(output)
    reading = ReadOptions(**options)
    names = methods.replace(" ", "").split(",") if isinstance(methods, str) else methods
    plan = Plan(names, label, popularity, popularity_column, ratings, list(landmarks), full, grid, dim, seed, dask)
    with runtime.job(threads, quiet):
        result = evaluate(Inputs(regions, places, texts, edges, visits), reading, plan)
        runtime.say(describe(reading.summary()))
        if output is not None:
            runtime.say(f"Wrote {result.write(output, files)}")
    return result
