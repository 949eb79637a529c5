"""``evaluate guide``: which trials to run, and the report of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from placelore import cluster, runtime
from placelore.errors import InputError
from placelore.experiments.guide import analyses, cases, fairness, next_visits, sections, trials
from placelore.experiments.guide.cases import Case
from placelore.experiments.guide.descriptions import OWN_LISTS, described
from placelore.experiments.guide.plan import Plan
from placelore.experiments.guide.trials import Outcome, Setup, Trial
from placelore.experiments.report import Report
from placelore.experiments.verdicts import in_words
from placelore.guide.data.interactions import Interactions
from placelore.guide.registry import METHODS
from placelore.inputs.options import ReadOptions

if TYPE_CHECKING:
    from placelore.atlas.model import AtlasModel

_REPEATS = 5
_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_DIMS = (10, 20, 30, 40, 50, 60, 70, 80)
_TUNING_SCALES = (1, 0.5, 2)  # The usual strength is first, and so wins a tie.
_SWEEP_USERS = 2000  # Tuning and sweeps run many trials, so they test fewer users.

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Runner:
    """Runs trials, in this process or on a cluster, and shows their progress."""

    spread: cluster.Spread
    setup: Setup

    def outcomes(self, label: str, wanted: list[Trial]) -> list[Outcome]:
        return self.results(label, wanted, trials.run)

    def results(
        self, label: str, wanted: list[Trial], function: Callable[[Setup, Trial], Result]
    ) -> list[Result]:
        results = []
        with runtime.progress(label, len(wanted)) as advance:
            for result in self.spread(function, wanted, self.setup):
                results.append(result)
                advance(1)
        return results


class _Point(NamedTuple):
    """A trial of a sweep, and its value of what is varied."""

    value: float
    trial: Trial


def study(
    data: Interactions,
    test: pd.DataFrame | None,
    lists: dict[str, pd.DataFrame],
    atlas: "AtlasModel | None",
    plan: Plan,
    dask: str | None,
    reading: ReadOptions,
) -> Report:
    """Run a plan, and return its report.

    Args:
        data: The visit log, with its places and friendships.
        test: The visits to find, or None to hold some out of the log.
        lists: Other people's recommendations by name, to score beside the methods.
        atlas: The atlas whose vectors the data has, if any.
        plan: The methods, the split and the other choices.
        dask: The cluster to run on, or None for this process.
        reading: It gets the account of the test visits.
    """
    fair = fairness.check(plan.methods, list(lists), atlas, has_test_file=test is not None)
    if plan.split == "next":
        return next_visits.study(data, plan, fair)
    setup, tested = _setup(data, test, plan, reading)
    case = setup.case()
    _refuse_empty_test(setup, case)
    list_outcomes, remarks = _scored_lists(case, lists, plan.k)
    protocol = " ".join([_protocol(tested, plan), *remarks])
    train = case.data

    descriptions = {method: described(method) for method in plan.methods}
    descriptions |= dict.fromkeys(lists, OWN_LISTS)
    report = Report("How well guides find where people went", descriptions)
    with cluster.connect(dask) as spread:
        runner = _Runner(spread, setup)
        chosen = _chosen_trials(runner, plan, train)
        thorough = [replace(trial, thorough=True) for trial in chosen]
        method_outcomes = runner.outcomes("Training and testing", thorough)
        outcomes = dict(zip(plan.methods, method_outcomes, strict=True)) | list_outcomes
        sections.summary(report, outcomes, fair.barred, train, plan.k, protocol)
        report.verdicts += fair.verdicts
        sections.by_history(report, outcomes, train.visits.lengths(), plan.k)
        sections.by_list_length(report, outcomes)
        sections.unvisited(report, outcomes, plan.k)
        if plan.full:
            sampled = [replace(trial, users=_SWEEP_USERS) for trial in chosen]
            _sweep_share(report, runner, sampled)
            _sweep_dimension(report, runner, sampled)
            _convergence(report, runner, sampled)
            _repeats(report, runner, chosen, outcomes)
            _ablation(report, runner, chosen, outcomes)
    analyses.friends(report, train, plan.seed)
    analyses.distances(report, train, plan.seed)
    sections.contents(report, outcomes, train)
    sections.intervals(report, outcomes, plan.k)
    return report


def _setup(
    data: Interactions, test: pd.DataFrame | None, plan: Plan, reading: ReadOptions
) -> tuple[Setup, str]:
    """Return how the log is split, and a phrase that says what is tested."""
    usual_split = "random" if data.events.days is None else "time"
    split = plan.split or usual_split
    fixed_case = None
    by_time = False
    if test is not None:
        fixed_case = cases.given(data, test, plan.everything, reading)
        tested = "those of the test file"
    elif split == "time":
        by_time = True
        tested = "the fifth of each user's places that they found last"
    elif split == "random":
        tested = "a random fifth of each user's places"
    else:
        day = cases.cut_day(data, split)
        fixed_case = cases.after(data, day, plan.everything)
        tested = f"everyone's new places from {cases.date_of(day)} on"
    return Setup(data, fixed_case, by_time, plan.k, plan.seed, plan.everything), tested


def _refuse_empty_test(setup: Setup, case: Case) -> None:
    if case.relevant.any():
        return
    if setup.fixed_case is None:
        need = "a user with three places"
    else:
        need = "a later visit by a known user to a new place"
    raise InputError(f"There is nothing to test on. It takes {need}, of a kind that lists hold.")


def _scored_lists(
    case: Case, lists: dict[str, pd.DataFrame], k: int
) -> tuple[dict[str, Outcome], list[str]]:
    """Score other people's lists. Return their outcomes, and remarks on how to read those."""
    outcomes = {}
    remarks = []
    for name, table in lists.items():
        outcome, lacking = trials.scored(case, table, k)
        if lacking == len(outcome.users):
            raise InputError(
                f"The lists {name!r} are for none of the tested users. "
                "Are the ids those of the visits?"
            )
        if lacking:
            remark = f"The lists {name} lack {lacking:,} of the tested users, who count as missed."
            runtime.say(remark)
            remarks.append(remark)
        outcomes[name] = outcome
    return outcomes, remarks


def _protocol(tested: str, plan: Plan) -> str:
    """Say what is tested, what lists may hold, and which methods are tuned."""
    allowed = "but private homes" if plan.everything else "that is worth recommending"
    text = (
        f"The hidden places are {tested}. "
        f"Lists may hold any place {allowed}, if it is new to the user."
    )
    tuned = [method for method in plan.methods if plan.tunes(method)]
    if tuned:
        names = "the baselines" if plan.full else in_words(tuned)
        text += f" The settings of {names} were tuned on an eighth of the other visits."
    return text


def _chosen_trials(runner: _Runner, plan: Plan, train: Interactions) -> list[Trial]:
    """Return a trial for each method of the plan, in order, with its tuned settings."""
    chosen = {method: Trial(method, {"dim": plan.dim}) for method in plan.methods}
    to_tune = [trial for trial in chosen.values() if plan.tunes(trial.method)]
    if to_tune and runner.setup.tuning_case().relevant.any():
        chosen |= _tuned(runner, to_tune, train)
    return list(chosen.values())


def _tuned(runner: _Runner, to_tune: list[Trial], train: Interactions) -> dict[str, Trial]:
    """Find each baseline's best of three strengths of the setting that matters most."""
    candidates = []
    for trial in to_tune:
        usual = METHODS[trial.method].strengths(train)
        if not usual:  # The default method tunes itself.
            continue
        for scale in _TUNING_SCALES:
            strengths = {name: value * scale for name, value in usual.items()}
            candidates.append(trial.with_settings(**strengths))
    tuning = [replace(trial, tuning=True, users=_SWEEP_USERS) for trial in candidates]
    outcomes = runner.outcomes("Tuning the baselines", tuning)

    best_trials = {}
    best_scores: dict[str, float] = {}
    for trial, outcome in zip(candidates, outcomes, strict=True):
        score = outcome.hits.ndcg(trials.DEPTH).mean()
        if score > best_scores.get(trial.method, -np.inf):
            best_trials[trial.method] = trial
            best_scores[trial.method] = score
    return best_trials


def _taking_part(candidates: list[Trial], sweep: str) -> list[Trial]:
    """Keep the trials whose method asks to be in a sweep."""
    return [trial for trial in candidates if sweep in METHODS[trial.method].studies]


def _sweep_share(report: Report, runner: _Runner, sampled: list[Trial]) -> None:
    points = []
    for trial in _taking_part(sampled, "share") or sampled:
        points += [_Point(share, replace(trial, share=share)) for share in _SHARES]
    text = (
        "The same test with less of the log to learn from. At 0.8, all that is not hidden is used."
    )
    _sweep(report, runner, "Training share", text, "share", points)


def _sweep_dimension(report: Report, runner: _Runner, sampled: list[Trial]) -> None:
    with_factors = [trial for trial in sampled if hasattr(METHODS[trial.method].Settings, "dim")]
    points = []
    for trial in _taking_part(sampled, "dim") or with_factors:
        points += [_Point(dim, trial.with_settings(dim=dim)) for dim in _DIMS]
    text = (
        "The same test with shorter and longer factors, "
        "which are the lists of numbers that a method learns for each user and place."
    )
    _sweep(report, runner, "Dimension", text, "dim", points)


def _sweep(
    report: Report, runner: _Runner, title: str, text: str, varied: str, points: list[_Point]
) -> None:
    outcomes = runner.outcomes(title, [point.trial for point in points])
    rows: list[sections.Row] = []
    for point, outcome in zip(points, outcomes, strict=True):
        accuracy = sections.precision_and_recall(outcome, runner.setup.k)
        rows.append({"method": point.trial.method, varied: point.value, **accuracy})
    sections.curves(report, title, text, rows, along=varied)


def _convergence(report: Report, runner: _Runner, sampled: list[Trial]) -> None:
    watched = _taking_part(sampled, "epoch")
    curves = runner.results("Convergence", watched, trials.convergence)
    rows: list[sections.Row] = []
    for trial, curve in zip(watched, curves, strict=True):
        for epoch, precisions in curve:
            precision = sections.with_interval("precision", precisions)
            rows.append({"method": trial.method, "epoch": epoch, **precision})
    text = "One run of each method, measured as it trains. An epoch is one pass over the visits."
    sections.curves(report, "Convergence", text, rows, along="epoch")


def _repeats(
    report: Report, runner: _Runner, chosen: list[Trial], first_outcomes: dict[str, Outcome]
) -> None:
    further = [replace(trial, repeat=repeat) for trial in chosen for repeat in range(1, _REPEATS)]
    runs = {trial.method: [first_outcomes[trial.method]] for trial in chosen}
    for trial, outcome in zip(further, runner.outcomes("Repeats", further), strict=True):
        runs[trial.method].append(outcome)
    varied = "five random splits" if runner.setup.is_random else "five seeds"
    sections.repeats(report, runs, runner.setup.k, varied)


def removable(method: str, data: Interactions) -> list[str]:
    """List the components of a method, and the optional inputs that this data gives it."""
    return [*METHODS[method].components, *cases.inputs(data)]


def _ablation(
    report: Report, runner: _Runner, chosen: list[Trial], outcomes: dict[str, Outcome]
) -> None:
    """Try the first method that has components without each of them, and without each input."""
    with_components = [trial for trial in chosen if METHODS[trial.method].components]
    if not with_components:
        return
    trial = with_components[0]
    parts = removable(trial.method, runner.setup.data)
    ablated = runner.outcomes("Ablation", [replace(trial, without=part) for part in parts])
    by_part = dict(zip(parts, ablated, strict=True))
    sections.ablation(report, outcomes[trial.method], by_part, runner.setup.k)
