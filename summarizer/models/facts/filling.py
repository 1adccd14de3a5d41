"""Backtracking from a greedy selection that leaves too much of its limit unused."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice

from summarizer.models.facts.greedy import GreedySelection
from summarizer.summary import LengthLimit
from summarizer.text.constraints.dependencies import Passage

_MAX_REMOVED_STEPS = 4
_MAX_ALTERNATIVES = 48
_MAX_SEARCH_NODES = 96
_MAX_SEEDS = 8


def fill_limit(
    selection: GreedySelection,
    seeds: Sequence[Passage],
    candidates: list[Passage],
    limit: LengthLimit,
) -> GreedySelection:
    """Replace the last passages of `selection` by other `candidates`, so as to fill `limit`.

    As few passages as possible are replaced, and the first only by one of `seeds`, best first.

    Returns:
        `selection` itself if a bounded search finds nothing that fills the limit.
    """
    steps = selection.steps
    prefixes = [steps[:count] for count in range(len(steps), 0, -1)[: _MAX_REMOVED_STEPS + 1]]
    prefixes += ([seed] for seed in seeds[:_MAX_SEEDS] if seed != steps[0])
    for prefix in prefixes:
        base = selection.copy_with_passages(prefix)
        base.measure_size()
        fitting = [passage for passage in candidates if _can_add_passage(base, passage)]
        alternatives = heapq.nlargest(_MAX_ALTERNATIVES, fitting, key=base.compute_density)
        for extension in islice(_generate_extensions(base, alternatives), _MAX_SEARCH_NODES):
            if limit.is_filled(*extension.measure_size()):
                return extension
    return selection


def _generate_extensions(
    selection: GreedySelection, passages: list[Passage]
) -> Iterator[GreedySelection]:
    """Yield `selection` with each subset of `passages` that fits, depth first."""
    yield selection
    for index, passage in enumerate(passages):
        if _can_add_passage(selection, passage):
            extension = selection.copy_with_passages([*selection.steps, passage])
            yield from _generate_extensions(extension, passages[index + 1 :])


def _can_add_passage(selection: GreedySelection, passage: Passage) -> bool:
    new = passage - selection.selected
    return bool(new) and selection.is_within_limit(new) and not selection.is_duplicate(new)
