"""Loops behind the word counts."""

import numpy as np

from placelore.kernels.jit import kernel


@kernel
def keep_smallest(kept: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """Keep in each row of ``kept``, sorted, the smallest distinct values offered to it."""
    last = kept.shape[1] - 1
    for i in range(len(rows)):
        row, value = rows[i], values[i]
        if value >= kept[row, last]:
            continue
        at = 0
        while kept[row, at] < value:
            at += 1
        if kept[row, at] != value:
            for move in range(last, at, -1):
                kept[row, move] = kept[row, move - 1]
            kept[row, at] = value


@kernel
def pair_counts(
    by_word: tuple[np.ndarray, np.ndarray], by_text: tuple[np.ndarray, np.ndarray], copies: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strict upper triangle of Xᵀ·diag(copies)·X, as CSR arrays, for a matrix of ones with sorted rows."""
    words, room = len(by_word[0]) - 1, 0
    for text in range(len(copies)):
        size = int(by_text[0][text + 1] - by_text[0][text])
        room += size * (size - 1) // 2
    data, indices, indptr = np.empty(room, np.int32), np.empty(room, np.int32), np.zeros(words + 1, np.int32)
    total, n = np.zeros(words, np.int32), 0
    for word in range(words):
        for entry in range(by_word[0][word], by_word[0][word + 1]):
            text = by_word[1][entry]
            at = by_text[0][text + 1] - 1
            while by_text[1][at] != word:
                other = by_text[1][at]
                indices[n] = other
                n += total[other] == 0
                total[other] += copies[text]
                at -= 1
        for at in range(indptr[word], n):
            data[at], total[indices[at]] = total[indices[at]], 0
        indptr[word + 1] = n
    return data[:n].copy(), indices[:n].copy(), indptr
