"""Stochastic gradient descent on many threads with one result, after DSGD (Gemulla et al. 2011).

Users fall into *blocks* and places into *groups*, at random. In a *round*, each block gets its own
share of the groups, so that the blocks can be trained side by side and touch no row in common. An
epoch has as many rounds as blocks, so that each block meets every share. The shares are dealt again
in every epoch, so that any two places come to be compared.

The factors are held in a shuffled order, in which blocks and groups are runs of rows.
"""

from collections.abc import Callable

import numpy as np

from placelore import runtime
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.kernels import pairwise

_VISITS_A_CALL = 16_000  # About so many repay handing a call of the kernel to a thread.
_MOST_BLOCKS = 32
_GROUPS_A_SHARE = 8
_FEWEST_PLACES_A_GROUP = 8
_VISITS_A_SIEVE_WORD = 4


class Schedule:
    """The order in which training meets the visits.

    Attributes:
        rng: The generator that shuffles, and that the caller may draw its starting factors from.
        seed: The seed of that generator, and of the kernels' draws.
        user_row: The shuffled row of each user.
        place_row: The shuffled row of each place.
        blocks: How many blocks there are.
        groups: How many groups there are.
        pairs: The shuffled rows of each visit's user and place, by block and then by group.
        starts: Where the visits of each block to each group start among those pairs.
    """

    def __init__(self, data: Interactions, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.seed = seed
        self._calls = 0
        n_visits = len(data.visits.values)
        self.blocks = _block_count(n_visits, data.n_places)
        self.groups = 1 if self.blocks == 1 else self.blocks * _GROUPS_A_SHARE
        self.user_row = self.rng.permutation(data.n_users).astype(np.int32)
        self.place_row = self.rng.permutation(data.n_places).astype(np.int32)

        # A kernel that draws a rival must know whether the user has been there. It asks a sieve
        # (a Bloom filter) first, and the user's sorted places only if the sieve cannot tell.
        self._visits = Rows.of_pairs(
            self.user_row[data.visits.owners()], self.place_row[data.visits.values], data.n_users
        )
        self._sieve = np.zeros(n_visits // _VISITS_A_SIEVE_WORD + 1, np.uint64)
        pairwise.fill_sieve(self._visits.offsets, self._visits.values, self._sieve)

        # Groups have equally many places, and blocks about equally many visits.
        self._group_starts = np.arange(self.groups + 1) * data.n_places // self.groups
        place_groups = np.repeat(np.arange(self.groups), np.diff(self._group_starts))
        user_blocks = self._visits.offsets[:-1] * self.blocks // n_visits

        # A cell is one block's visits to one group. Within it, their order is random.
        users = self._visits.owners()
        places = self._visits.values
        cells = (user_blocks[users] * self.groups + place_groups[places]).astype(np.int16)
        order = self.rng.permutation(n_visits)
        order = order[np.argsort(cells[order], kind="stable")]
        self.pairs = np.stack([users[order], places[order]], axis=1)
        self.starts = np.searchsorted(cells[order], np.arange(self.blocks * self.groups + 1))

    def epoch(self, kernel: Callable[..., float], *arguments: np.ndarray | float) -> float:
        """Run a kernel of ``kernels.pairwise`` over every visit, and return its mean loss.

        ``arguments`` are the kernel's own: the factors that it improves, and its settings.
        """
        shares = self.rng.permutation(self.groups).reshape(self.blocks, -1)

        def run_block(call: int) -> float:
            round_number, block = divmod(call, self.blocks)
            share = shares[(block + round_number) % self.blocks]
            return kernel(
                self.pairs,
                self.starts[block * self.groups :],
                share,
                self._group_starts,
                self._visits.offsets,
                self._visits.values,
                self._sieve,
                *arguments,
                self.seed,
                call,
            )

        # Calls are numbered through all epochs, so that each has random draws of its own.
        loss = 0.0
        for _ in range(self.blocks):
            calls = range(self._calls, self._calls + self.blocks)
            loss += sum(runtime.parallel(run_block, calls))
            self._calls += self.blocks
        return loss / len(self.pairs)


def _block_count(n_visits: int, n_places: int) -> int:
    """Choose the number of blocks. An epoch makes the square of that many calls."""
    calls = max(n_visits / _VISITS_A_CALL, 1)
    power_of_two = 2 ** round(np.log2(calls) / 2)
    most_for_places = n_places // (_FEWEST_PLACES_A_GROUP * _GROUPS_A_SHARE)
    return max(1, min(power_of_two, _MOST_BLOCKS, most_for_places))


def shuffled(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Put the users' or the places' values in a schedule's order, given the row of each."""
    return values[np.argsort(rows)]
