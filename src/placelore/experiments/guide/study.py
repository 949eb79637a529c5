"""``evaluate guide``: which trials to run, and the report of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from placelore import cluster, runtime
from placelore.errors import InputError
from placelore.experiments.guide import analyses, cases, next_visits, sections, trials
from placelore.experiments.guide.trials import Outcome, Setup, Trial
from placelore.experiments.report import Report
from placelore.guide import registry
from placelore.guide.data.clock import moment
from placelore.guide.data.interactions import Interactions
from placelore.guide.methods.base import Recommender
from placelore.guide.registry import METHODS
from placelore.inputs.options import ReadOptions
from placelore.settings import checked

_REPEATS = 5
_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_DIMS = (10, 20, 30, 40, 50, 60, 70, 80)
_SWEEP_USERS = 2000


@dataclass(frozen=True)
class Plan:
    methods: tuple[str, ...]
    split: str | None
    k: int
    full: bool
    dim: int | None
    seed: int
    everything: bool

    @classmethod
    def of(
        cls, methods: Sequence[str] | str | None, split: str | None, tested: bool, k: int, full: bool, dim: int | None,
        seed: int, everything: bool, lists: Sequence[str],
    ) -> "Plan":  # fmt: skip
        """A checked plan."""
        if split and split[0].isdigit():
            moment(split)
        elif split not in (None, "random", "time", "date", "next"):
            raise InputError(
                f"--split is random, time, date, next, or a date such as 2026-03-01; not {split!r}."
            )
        if split == "next" and (full or lists):
            raise InputError(
                "--split next tests forecasts of single visits. Leave out --full and --lists."
            )
        if split and tested:
            raise InputError(
                "Give --test or --split, not both: with a test file, the visits are not split."
            )
        names = [
            name.strip()
            for name in (methods.split(",") if isinstance(methods, str) else methods or ())
        ]
        chosen = tuple(dict.fromkeys(filter(None, names))) or tuple(
            name
            for name, one in METHODS.items()
            if (
                one.next_places is not Recommender.next_places
                if split == "next"
                else full or "quick" in one.studies
            )
        )
        for method in chosen:
            registry.chosen(method, {"dim": dim})
        if clash := set(lists) & set(chosen):
            raise InputError(
                f"--lists {clash.pop()}=... has the name of a method. Call it something else."
            )
        return cls(chosen, split, checked("k", k, 1, 1000, whole=True), full, dim, seed, everything)

    def tunes(self, method: str) -> bool:
        """The strongest rivals are always tuned, and the slow ones in a full study."""
        return self.full or "tuned" in METHODS[method].studies


def _setup(
    data: Interactions, test: pd.DataFrame | None, plan: Plan, reading: ReadOptions
) -> tuple[Setup, str]:
    """The split, and what it tests, in words."""
    split, case = plan.split or ("random" if data.events.days is None else "time"), None
    if test is not None:
        case, words = cases.given(data, test, plan.everything, reading), "the given file"
    elif split == "time":
        words = "the fifth of each user's places that they first visited last"
    elif split == "random":
        words = "a random fifth of each user's places"
    else:
        day = cases.cut_day(data, split)
        case, words = (
            cases.after(data, day, plan.everything),
            f"everyone's new places from {cases.date_of(day)} on",
        )
    return Setup(
        data, case, case is None and split == "time", plan.k, plan.seed, plan.everything
    ), words


def study(
    data: Interactions, test: pd.DataFrame | None, lists: dict[str, pd.DataFrame], plan: Plan, dask: str | None,
    reading: ReadOptions,
) -> Report:  # fmt: skip
    """Run the plan. ``reading`` gets the account of the test visits."""
    if plan.split == "next":
        return next_visits.study(data, plan.methods, {"dim": plan.dim}, plan.seed)
    setup, tested = _setup(data, test, plan, reading)
    case, result = setup.case(), Report("How well guides find where people went")
    if not case.relevant.any():
        need = (
            "a later visit by a known user to a new place"
            if setup.test
            else "a user with three places"
        )
        raise InputError(
            f"There is nothing to test on. It takes {need}, of a kind that lists hold."
        )
    theirs, protocol = {}, _protocol(tested, plan)
    for name, table in lists.items():
        theirs[name], lacking = trials.scored(case, table, plan.k)
        if lacking == len(theirs[name].users):
            raise InputError(
                f"The lists {name!r} are for none of the tested users. Are the ids those of the visits?"
            )
        remark = (
            f"The lists {name} lack {lacking:,} of the tested users, who count as missed. "
            * bool(lacking)
        )
        remark += (
            f"The lists {name} compare fairly only if they were made without the hidden visits."
            * (test is None)
        )
        protocol = f"{protocol} {remark}".strip()
        if remark:
            runtime.say(remark)
    data = case.data
    with cluster.connect(dask) as spread:

        def run(
            label: str, wanted: list[Trial], function: Callable[[Setup, Trial], Any] = trials.run
        ) -> list[Any]:
            done = []
            with runtime.progress(label, len(wanted)) as advance:
                for outcome in spread(function, wanted, setup):
                    done.append(outcome)
                    advance(1)
            return done

        chosen = {method: Trial(method, {"dim": plan.dim}) for method in plan.methods}
        tuned = {name: trial for name, trial in chosen.items() if plan.tunes(name)}
        if tuned and setup.tuning_case().relevant.any():
            chosen |= _tuned(tuned, data, run)
        outcomes = run(
            "Training and testing", [replace(trial, thorough=True) for trial in chosen.values()]
        )
        main = dict(zip(chosen, outcomes, strict=True)) | theirs
        sections.summary(result, main, data, plan.k, protocol)
        sections.contents(result, main, data)
        sections.by_history(result, main, data.visits.lengths(), plan.k)
        sections.by_list_length(result, main)
        sections.unvisited(result, main, plan.k)
        if plan.full:
            _sweeps(result, setup, chosen, run)
            _repeats_and_ablation(result, setup, chosen, main, run)
    analyses.friends(result, data, plan.seed)
    analyses.distances(result, data, plan.seed)
    return result


def _protocol(tested: str, plan: Plan) -> str:
    ranked = "but private homes" if plan.everything else "that is worth recommending"
    tuned = "the baselines" if plan.full else ", ".join(filter(plan.tunes, plan.methods))
    tuning = f" Tuned on an eighth of the training visits: {tuned}." if tuned else ""
    return f"The test is {tested}. Lists may hold any place {ranked}, if it is new to the user.{tuning}"


def _tuned(
    chosen: dict[str, Trial], data: Interactions, run: Callable[..., list[Any]]
) -> dict[str, Trial]:
    """Each baseline with the best of three strengths of the setting that matters most. The default tunes itself."""
    grid = []
    for method, trial in chosen.items():
        usual = METHODS[method].strengths(data)
        for scale in (1, 0.5, 2) if usual else ():
            grid.append(
                replace(
                    trial, settings=trial.settings | {name: usual[name] * scale for name in usual}
                )
            )
    outcomes = run(
        "Tuning the baselines", [replace(trial, tuning=True, users=_SWEEP_USERS) for trial in grid]
    )
    best_first = sorted(
        zip(grid, outcomes, strict=True), key=lambda pair: -pair[1].hits.ndcg(trials.DEPTH).mean()
    )
    return chosen | {trial.method: trial for trial, _ in reversed(best_first)}


def _sweeps(
    result: Report, setup: Setup, chosen: dict[str, Trial], run: Callable[..., list[Any]]
) -> None:
    sampled = [replace(trial, users=_SWEEP_USERS) for trial in chosen.values()]

    def among(sweep: str) -> list[Trial]:
        return [trial for trial in sampled if sweep in METHODS[trial.method].studies]

    def sweep(title: str, text: str, along: str, points: list[tuple[float, Trial]]) -> None:
        measured = zip(points, run(title, [trial for _, trial in points]), strict=True)
        rows = (
            {"method": trial.method, along: x, **sections.both(one, setup.k)}
            for (x, trial), one in measured
        )
        sections.curves(result, title, text, rows, along)

    compared = among("share") or sampled
    points = [(share, replace(trial, share=share)) for trial in compared for share in _SHARES]
    sweep(
        "Training share",
        "The same test with less to learn from. At 0.8, all the rest is used.",
        "share",
        points,
    )
    compared = among("dim") or [
        trial for trial in sampled if hasattr(METHODS[trial.method].Settings, "dim")
    ]
    points = [
        (dim, replace(trial, settings=trial.settings | {"dim": dim}))
        for trial in compared
        for dim in _DIMS
    ]
    sweep("Dimension", "The length of the factors.", "dim", points)
    watched = among("epoch")
    rows = [
        {"method": trial.method, "epoch": epoch, **sections.measured("precision", values)}
        for trial, curve in zip(
            watched, run("Convergence", watched, trials.convergence), strict=True
        )
        for epoch, values in curve
    ]
    sections.curves(result, "Convergence", "One run of each, measured as it trains.", rows, "epoch")


def removable(method: str, data: Interactions) -> list[str]:
    """The components of a method, and the inputs that this data gives it."""
    return [*METHODS[method].components, *cases.inputs(data)]


def _repeats_and_ablation(
    result: Report,
    setup: Setup,
    chosen: dict[str, Trial],
    main: dict[str, Outcome],
    run: Callable[..., list[Any]],
) -> None:
    more = iter(
        run(
            "Repeats",
            [replace(trial, repeat=n) for trial in chosen.values() for n in range(1, _REPEATS)],
        )
    )
    runs = {method: [main[method], *(next(more) for _ in range(1, _REPEATS))] for method in chosen}
    sections.repeats(
        result, runs, setup.k, "five seeds" if setup.by_time or setup.test else "five random splits"
    )
    for method in [name for name in chosen if METHODS[name].components][:1]:
        names = removable(method, setup.data)
        parts = run("Ablation", [replace(chosen[method], without=name) for name in names])
        sections.ablation(result, main[method], dict(zip(names, parts, strict=True)), setup.k)
