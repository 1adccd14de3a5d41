"""Batching and padding of variable-length sequences."""

from collections.abc import Iterable
from typing import SupportsInt

import numpy as np
from numpy.typing import NDArray

BATCH_SIZE = 32
"""The number of documents in one call to a model."""


def round_up(count: SupportsInt, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `count`."""
    return -(-int(count) // multiple) * multiple


def pack_by_length(lengths: Iterable[int], limit: int) -> list[range]:
    """Group consecutive indices whose `lengths` sum to at most `limit`.

    An item longer than `limit` forms a group by itself.
    """
    groups = []
    start = count = total = 0
    for count, length in enumerate(lengths, 1):
        if total and total + length > limit:
            groups.append(range(start, count - 1))
            start, total = count - 1, 0
        total += length
    return [*groups, range(start, count)] if count else []


def compute_window_edges(starts: NDArray[np.int64], total: int, limit: int) -> NDArray[np.int64]:
    """Split `total` tokens into windows of at most `limit`, preferring boundaries in `starts`.

    Returns:
        The first index of each window, followed by `total`.
    """
    bounds = [*starts.tolist(), total]
    groups = pack_by_length(np.diff(bounds).tolist(), limit)
    edges = [
        edge for group in groups for edge in range(bounds[group.start], bounds[group.stop], limit)
    ]
    return np.array([*edges, total])


def make_padding_mask(lengths: NDArray[np.int64], width: int | None = None) -> NDArray[np.bool_]:
    """Return a (sequences, width) mask that is true at the first `lengths[i]` positions of `i`."""
    return np.arange(width or lengths.max()) < lengths[:, None]
