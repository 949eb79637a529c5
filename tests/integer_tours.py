"""The best tour without a time of day, by an integer program, to check the search against."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from placelore.guide.tours.timetable import Timetable


def first_candidates(problem, count):
    """The same problem, with only so many of its candidates."""
    points = np.r_[:count, -2, -1]
    hours = problem.timetable
    return replace(
        problem,
        worth=problem.worth[:count],
        clashes=problem.clashes[:count, :count],
        steps=problem.steps[np.ix_(points, points)],
        walks=problem.walks[np.ix_(points, points)],
        stays=problem.stays[:count],
        timetable=Timetable.of(
            hours.timeliness[:count], hours.meals[:count], hours.due, hours.over
        ),
    )


def best_value(problem):
    """Solve it with a variable for each leg, stop and clashing pair, and for each stop's turn."""
    count = len(problem.worth)
    stops = range(count)
    start = count
    end = count + 1
    legs = [leg for leg in product([*stops, start], [*stops, end]) if leg[0] != leg[1]]
    legs.remove((start, end))
    pairs = [pair for pair in combinations(stops, 2) if problem.clashes[pair] > 0]
    values = {("leg", *leg): problem.steps[leg] for leg in legs}
    values |= {("stop", stop): problem.worth[stop] for stop in stops}
    values |= {("pair", *pair): -problem.clashes[pair] for pair in pairs}
    values |= {("turn", stop): 0 for stop in stops}

    def along(side, point):
        return {("leg", *leg): 1 for leg in legs if leg[side] == point}

    # Each rule is some terms, and the least and the most that they add up to.
    rules = [(along(0, start), 1, 1), (along(1, end), 1, 1)]
    for stop, side in product(stops, (0, 1)):
        rules.append((along(side, stop) | {("stop", stop): -1}, 0, 0))
    for first, second in pairs:
        terms = {("stop", first): 1, ("stop", second): 1, ("pair", first, second): -1}
        rules.append((terms, -np.inf, 1))
    # A stop's turn is later than that of the one before it, which rules out separate loops.
    for first, second in legs:
        if max(first, second) < count:
            terms = {("turn", first): 1, ("turn", second): -1}
            terms |= {("leg", first, second): count, ("leg", second, first): count - 2}
            rules.append((terms, -np.inf, count - 1))
    minutes = {("leg", *leg): problem.walks[leg] for leg in legs}
    minutes |= {("stop", stop): problem.stays[stop] for stop in stops}
    rules.append((minutes, 0, problem.timetable.length))
    if problem.count is not None:
        rules.append(({("stop", stop): 1 for stop in stops}, problem.count, problem.count))

    columns = {name: column for column, name in enumerate(values)}
    matrix = sparse.dok_array((len(rules), len(columns)))
    for row, (terms, _, _) in enumerate(rules):
        for name, factor in terms.items():
            matrix[row, columns[name]] = factor
    _, lows, highs = zip(*rules, strict=True)
    is_turn = np.array([name[0] == "turn" for name in values])
    result = milp(
        -np.array(list(values.values()), float),
        integrality=~is_turn,
        bounds=Bounds(0, np.where(is_turn, count, 1)),
        constraints=LinearConstraint(matrix.tocsr(), lows, highs),
    )
    assert result.success
    return -result.fun
