"""Stochastic gradient descent on many threads with one result, after DSGD (Gemulla et al. 2011)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.kernels import pairwise

_STEPS_A_CALL = 16_000
_GROUPS_A_BLOCK = 8
_MOST_BLOCKS = 32


class Schedule:
    """Users fall into blocks and places into groups, at random. A round gives each block its own share of the groups.

    The shares are dealt again in every epoch, so that any two places come to be compared. The factor matrices are held
    in shuffled order, where blocks and groups are runs of rows: user u is row ``user_row[u]``, and likewise for places.
    """

    def __init__(self, data: Interactions, seed: int) -> None:
        self.rng, self.seed, self.calls = np.random.default_rng(seed), seed, 0
        visits = len(data.visits.values)
        wanted = 2 ** round(np.log2(max(visits / _STEPS_A_CALL, 1)) / 2)
        self.blocks = int(max(1, min(wanted, _MOST_BLOCKS, data.n_places // (8 * _GROUPS_A_BLOCK))))
        self.groups = 1 if self.blocks == 1 else self.blocks * _GROUPS_A_BLOCK
        self.user_row = self.rng.permutation(data.n_users).astype(np.int32)
        self.place_row = self.rng.permutation(data.n_places).astype(np.int32)

        keys = np.sort(
            self.user_row[data.visits.owners()] * np.int64(data.n_places)
            + self.place_row[data.visits.values]
        )
        users, places = (part.astype(np.int32) for part in np.divmod(keys, data.n_places))
        history = Rows.of(users, places, data.n_users)
        sieve = np.zeros(visits // 4 + 1, np.uint64)
        pairwise.fill_sieve(history.offsets, history.values, sieve)

        bounds = np.arange(self.groups + 1) * data.n_places // self.groups
        group_of = np.repeat(np.arange(self.groups), np.diff(bounds))
        block_of = history.offsets[:-1] * self.blocks // visits
        cells = (block_of[users] * self.groups + group_of[places]).astype(np.int16)
        order = self.rng.permutation(visits)
        order = order[np.argsort(cells[order], kind="stable")]
        self.pairs = np.stack([users[order], places[order]], axis=1)
        self.starts = np.searchsorted(cells[order], np.arange(self.blocks * self.groups + 1))
        self.lookup = (bounds, history.offsets, history.values, sieve)

    def epoch(self, steps: Callable[..., float], *arguments: Any) -> float:
        """Run a kernel of ``kernels.pairwise`` over every visit, and return its mean loss."""
        shares = self.rng.permutation(self.groups).reshape(self.blocks, -1)

        def run(call: int) -> float:
            turn, block = divmod(call, self.blocks)
            starts, groups = (
                self.starts[block * self.groups :],
                shares[(block + turn) % self.blocks],
            )
            return steps(self.pairs, starts, groups, *self.lookup, *arguments, self.seed, call)

        loss = 0.0
        for _ in range(self.blocks):
            loss += sum(runtime.parallel(run, range(self.calls, self.calls + self.blocks)))
            self.calls += self.blocks
        return loss / len(self.pairs)


def shuffled(values: np.ndarray, row: np.ndarray) -> np.ndarray:
    """``values`` in a schedule's order."""
    return values[np.argsort(row)]
