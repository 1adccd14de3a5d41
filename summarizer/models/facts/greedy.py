"""Greedy selection of passages, by expected overlap for each word."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from typing import Self

from summarizer.models.facts.layout import Size, SummaryLayout
from summarizer.models.facts.overlap import ExpectedOverlap
from summarizer.text.constraints.dependencies import Passage
from summarizer.text.tags import Clause

# Under a limit on facts, each segment also uses up that limit. This is its cost, in words.
_FACT_COST_WORDS = 20
# If an estimated length exceeds the limit by no more than this, the summary is measured exactly.
_ESTIMATE_MARGIN = 6
# Measuring takes time in proportion to the summary, and in a long one the margin is negligible.
_MAX_MEASURED_SEGMENTS = 24
# In a longer summary, a passage with this share of the best stale density is taken. Finding the
# best one would take superlinear time, as each addition lowers the gain of most candidates.
_MAX_EXACT_SEGMENTS = 64
_LONG_DENSITY_SHARE = 0.75


class GreedySelection:
    """A set of segments that grows by one passage at a time, within the limit of `layout`.

    Args:
        tail_words: the extra cost, in words, of a segment that its sentence can do without.

    Attributes:
        selected: the indices of the segments.
        steps: the segments that each passage has added, in order.
    """

    def __init__(self, layout: SummaryLayout, overlap: ExpectedOverlap, tail_words: float) -> None:
        self._layout, self._overlap, self._limit = layout, overlap, layout.limit
        fact_cost = _FACT_COST_WORDS if layout.limit.facts else 0
        self._costs = [
            max(word_count + tail_words * (segment.role != Clause.MAIN) + fact_cost, 1)
            for segment, word_count in zip(layout.graph.segments, overlap.word_counts, strict=False)
        ]
        self._initial_gains: dict[Passage, float] = {}  # Copies share this cache.
        self._clear_segments()

    @property
    def value(self) -> float:
        """Half the expected F1."""
        return self.gain / self._cost

    def compute_initial_value(self, passage: Passage) -> float:
        """The value that this empty selection would have with `passage` alone."""
        return self._get_initial_gain(passage) / (self._cost + self._compute_cost(passage))

    def compute_initial_density(self, passage: Passage) -> float:
        """The gain for each word of `passage`, in this empty selection."""
        return self._get_initial_gain(passage) / self._compute_cost(passage)

    def compute_density(self, passage: Passage) -> float:
        """The gain for each word that `passage` would add."""
        new = passage - self.selected
        return self._overlap.compute_gain(new) / self._compute_cost(new)

    def copy_with_passages(self, passages: Iterable[Passage]) -> Self:
        """A selection from the same document that has only `passages`."""
        selection = copy(self)
        selection._clear_segments()
        for passage in passages:
            selection._add_segments(passage - selection.selected)
        return selection

    def select_greedily(self, candidates: list[Passage], *, allow_redundant: bool = True) -> bool:
        """Add the passage with the highest gain for each word, while that raises the value.

        Under a limit, continue until nothing fits.

        Returns:
            Whether every candidate was within the limit.
        """
        candidates_by_segment = defaultdict(list)
        for position, passage in enumerate(candidates):
            for index in passage:
                candidates_by_segment[index].append(position)
        # Gains only fall as the selection grows, so a stale one is an upper bound. Only passages
        # that share a segment with the one just added can improve.
        heap = [(-self._bound_density(passage), i) for i, passage in enumerate(candidates)]
        heapq.heapify(heap)
        all_fit = True
        while heap:
            _, position = heapq.heappop(heap)
            if not (new := candidates[position] - self.selected):
                continue
            if not self.is_within_limit(new):
                all_fit = False
                continue
            density = self.compute_density(new)
            is_long = len(self.selected) > _MAX_EXACT_SEGMENTS
            if heap and density < -heap[0][0] * (_LONG_DENSITY_SHARE if is_long else 1):
                heapq.heappush(heap, (-density, position))
                continue
            if not self._limit.is_capped and density < self.value:
                break
            if self.is_duplicate(new) or (not allow_redundant and self._overlap.is_redundant(new)):
                continue
            self._add_segments(new)
            for other in {other for index in new for other in candidates_by_segment[index]}:
                heapq.heappush(heap, (-self.compute_density(candidates[other]), other))
        return all_fit

    def measure_size(self) -> Size:
        """Return the exact size, which also replaces the running estimate."""
        self._size = self._layout.measure_size(frozenset(self.selected))
        return self._size

    def is_within_limit(self, new: Passage) -> bool:
        """Whether the summary would be within the limit with the `new` segments."""
        if not self._limit.is_capped:
            return True
        length, unit_count = self._layout.estimate_size(self.selected, self._size, new)
        if self._limit.allows_size(length, unit_count):
            return True
        return (
            len(self.selected) <= _MAX_MEASURED_SEGMENTS
            and self._limit.allows_size(length - _ESTIMATE_MARGIN, unit_count)
            and self._limit.allows_size(*self._layout.measure_size(new | self.selected))
        )

    def is_duplicate(self, new: Passage) -> bool:
        """Whether the `new` segments only repeat selected ones, or conflict with them."""
        return bool(self.selected) and (
            all(map(self._overlap.is_duplicate, new))
            or self._layout.graph.has_conflict(new, self.selected)
        )

    def _get_initial_gain(self, passage: Passage) -> float:
        if passage not in self._initial_gains:
            self._initial_gains[passage] = self._overlap.compute_gain(passage)
        return self._initial_gains[passage]

    def _compute_cost(self, new: Passage) -> float:
        return sum(self._costs[index] for index in new) or 1

    def _bound_density(self, passage: Passage) -> float:
        if passage in self._initial_gains and passage.isdisjoint(self.selected):
            return self._initial_gains[passage] / self._compute_cost(passage)
        return self.compute_density(passage)

    def _clear_segments(self) -> None:
        self._overlap = self._overlap.copy_empty()
        self.selected: set[int] = set()
        self.steps: list[Passage] = []
        self.gain, self._cost = 0.0, self._overlap.reference_word_count
        self._size = Size(0, 0)

    def _add_segments(self, new: Passage) -> None:
        if self._limit.is_capped:
            self._size = self._layout.estimate_size(self.selected, self._size, new)
        self.gain += self._overlap.compute_gain(new)
        self._cost += self._compute_cost(new)
        self._overlap.add_segments(new)
        self.selected |= new
        self.steps.append(new)
