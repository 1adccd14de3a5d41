"""The unigram and bigram overlap that a set of segments can expect with a reference summary."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from summarizer.models.facts.scoring import Scores
from summarizer.models.facts.settings import SelectionSettings
from summarizer.models.facts.words import Occurrences, compute_term_ids
from summarizer.text.constraints.permissions import Segment
from summarizer.text.word_classes import FUNCTION_WORDS, THIRD_PERSON_PRONOUNS

# About this share of a reference's words occur in its document, where the model can count them.
_REFERENCE_COVERAGE = 0.85
_REFERENCE_WORD_RANGE = (25, 90)
_DUPLICATE_BIGRAM_SHARE = 0.75
_REDUNDANCY_THRESHOLD = 0.7
_MIN_REDUNDANT_TERMS = 3
_REDUNDANCY_HISTORY = 64
_STOP_WORD_IDS = frozenset(
    compute_term_ids(" ".join(FUNCTION_WORDS | THIRD_PERSON_PRONOUNS)).tolist()
)


class ExpectedOverlap:
    """The k-th use of an n-gram gains the probability that the reference has it k times.

    Args:
        scores: the model's probabilities for the document.
        segments: those that the model has read. The methods take indices into this sequence.

    Attributes:
        reference_word_count: the expected length of the reference, times `length_factor`.
        word_counts: of each segment.
    """

    def __init__(
        self, scores: Scores, segments: Sequence[Segment], settings: SelectionSettings
    ) -> None:
        words, word_count = scores.words, len(scores.words.token_indices)
        probabilities = np.zeros((word_count, 2))
        probabilities[: len(scores.word_probabilities)] = scores.word_probabilities
        expected_words = probabilities[:, 0].sum() / _REFERENCE_COVERAGE
        clipped_words = float(np.clip(expected_words, *_REFERENCE_WORD_RANGE))
        self.reference_word_count = clipped_words * settings.length_factor

        # One list of weights. Those of an n-gram's occurrences are adjacent, from its slot on.
        unigram_slots, unigram_weights = _group_by_id(words.unigrams, probabilities[:, 0])
        bigram_slots, bigram_weights = _group_by_id(
            words.bigrams, probabilities[:, 1] * settings.pair_weight
        )
        self._weights = [*unigram_weights, *bigram_weights]
        slots = np.column_stack([unigram_slots, bigram_slots + word_count]).ravel().tolist()
        edges = words.token_indices.searchsorted(
            [(s.tokens.start, s.tokens.stop) for s in segments]
        )
        # The bigram of a segment's last word extends into the next segment.
        self._slots = [slots[2 * start : max(2 * stop - 1, 0)] for start, stop in edges.tolist()]
        self.word_counts: list[int] = np.diff(edges).ravel().tolist()
        fact_probabilities = scores.fact_probabilities.take(words.fact_indices, mode="clip")
        cumulative = np.append(0, fact_probabilities.cumsum(dtype=np.float64))
        self._bonuses = (settings.fact_weight * np.diff(cumulative[edges]).ravel()).tolist()
        self._edges, self._term_ids = edges.tolist(), words.unigrams.ids
        self._use_counts: dict[int, int] = {}
        self._selected_terms: deque[set[int]] = deque(maxlen=_REDUNDANCY_HISTORY)

    def add_gains(self, gains: Mapping[int, float]) -> None:
        """Add `gains`, by segment index. Selecting other segments does not diminish them."""
        for index, gain in gains.items():
            self._bonuses[index] += gain

    def copy_empty(self) -> Self:
        """A copy in which no segment is selected."""
        other = copy(self)
        other._use_counts, other._selected_terms = {}, deque(maxlen=_REDUNDANCY_HISTORY)
        return other

    def compute_gain(self, indices: Iterable[int]) -> float:
        """The overlap that the segments at `indices` would add to the selected ones."""
        gain = 0.0
        new_counts: dict[int, int] = {}
        use_counts, weights = self._use_counts, self._weights
        for index in indices:
            gain += self._bonuses[index]
            for slot in self._slots[index]:
                count = new_counts[slot] + 1 if slot in new_counts else use_counts.get(slot, 0)
                new_counts[slot] = count
                gain += weights[slot + count]
        return gain

    def add_segments(self, indices: Collection[int]) -> None:
        self._selected_terms += (self._get_content_terms([index]) for index in indices)
        self._selected_terms.append(self._get_content_terms(indices))
        for index in indices:
            for slot in self._slots[index]:
                self._use_counts[slot] = self._use_counts.get(slot, 0) + 1

    def is_duplicate(self, index: int) -> bool:
        """Whether all the unigrams of a segment, and most of its bigrams, are selected already."""
        is_used = [slot in self._use_counts for slot in self._slots[index]]
        unigrams, bigrams = is_used[::2], is_used[1::2]
        return all(unigrams) and sum(bigrams) >= _DUPLICATE_BIGRAM_SHARE * len(bigrams)

    def is_redundant(self, indices: Collection[int]) -> bool:
        """Whether the segments share most of their content words with a selected passage."""
        terms = self._get_content_terms(indices)
        return any(
            len(terms & selected)
            >= max(_REDUNDANCY_THRESHOLD * min(len(terms), len(selected)), _MIN_REDUNDANT_TERMS)
            for selected in self._selected_terms
        )

    def _get_content_terms(self, indices: Iterable[int]) -> set[int]:
        terms = (self._term_ids[slice(*self._edges[index])].tolist() for index in indices)
        return set().union(*terms) - _STOP_WORD_IDS


def _group_by_id(occurrences: Occurrences, probabilities: NDArray) -> tuple[NDArray, list[float]]:
    """The slot of each position's n-gram, and the `probabilities` sorted by slot."""
    first_indices = occurrences.first_index
    order = first_indices.argsort(kind="stable")
    return first_indices[order].searchsorted(first_indices), probabilities[order].tolist()
