"""Training the default method: teach a ranker on hidden visits, then fit the sources to the whole log."""

from collections.abc import Collection
from typing import Any

import numpy as np

from placelore import runtime
from placelore.guide.log import Log
from placelore.guide.signals import Signals
from placelore.guide.training import sources
from placelore.guide.training.assemble import Data
from placelore.guide.training.lessons import Lesson, hide, lesson
from placelore.guide.training.teach import teach

_MOST_ROUNDS = 6


def rehearse(data: Data, log: Log, around: Any, settings: dict[str, Any], seed: int) -> list[Lesson]:
    """Lessons from several rounds. Each hides visits of half of the users at most, so the sources lose little."""
    rng, lessons = np.random.default_rng(seed), []
    able = (log.visits.lengths() > 1).nonzero()[0]
    if len(able) < 2:
        return []
    rounds = int(np.clip(round(settings["lessons"] / (len(able) // 2)), 1, _MOST_ROUNDS))
    size = min(len(able) // 2, settings["lessons"])
    with runtime.progress("Rehearsing on hidden visits", rounds * size) as advance:
        for number in range(rounds):
            able = able[::-1] if number % 2 else rng.permutation(able)
            pupils = np.sort(able[:size])
            exam = hide(data, log, pupils, rng)
            signals = Signals(exam.log.including(sources.fit_sources(exam.log, around, settings["dim"], seed)))
            everywhere = np.ones(log.n_places, bool), signals.finder.by_popularity
            for user in pupils.tolist():
                lessons.append(lesson(exam, signals, user, everywhere, rng))
                advance(1)
    return [one for one in lessons if one is not None]


def train(
    data: Data, log: Log, settings: dict[str, Any], seed: int, omit: Collection[str] = ()
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parts, and what was tuned. For ablations, ``omit`` names sources that the ranker is not shown."""
    around = sources.surroundings(log)
    lessons = [] if "ranker" in omit else rehearse(data, log, around, settings, seed)
    runtime.say("Training on all visits...")
    parts = sources.fit_sources(log, around, settings["dim"], seed)
    names = Signals(log.including(parts)).names
    lessons = [one for one in lessons if one.names == names]  # A round may have hidden every repeat or time.
    ranker, epochs = teach(names, [name for name in names if name.split(".")[0] not in omit], lessons, seed)
    return parts | ranker.parts(), {"lessons learnt from": len(lessons), "ranker epochs": epochs}
