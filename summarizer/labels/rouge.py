"""ROUGE F1 with stemming. The scores equal those of `rouge-score`, and are computed faster."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

from summarizer.labels.stemming import stem_word

_WORD = re.compile(r"[a-z0-9]+")


def tokenize_terms(text: str) -> list[str]:
    """Return the stems of the lowercased ASCII words of `text`, as `rouge-score` does."""
    return list(map(stem_word, _WORD.findall(text.lower())))


@dataclass(frozen=True, slots=True)
class NgramSets:
    """A text's unigrams and bigrams. Each repetition is a distinct member, so overlap is `&`."""

    unigrams: frozenset[Hashable]
    bigrams: frozenset[Hashable]

    @classmethod
    def from_stems(cls, stems: list[str]) -> Self:
        """Collect the n-grams of `stems`, a result of `tokenize_terms`."""
        return cls(_encode_multiset(stems), _encode_multiset(list(pairwise(stems))))

    def compute_f1(self, other: NgramSets) -> tuple[float, float]:
        """Return ROUGE-1 and ROUGE-2 against `other`."""
        return _compute_f1(self.unigrams, other.unigrams), _compute_f1(self.bigrams, other.bigrams)


def _encode_multiset[T: Hashable](items: list[T]) -> frozenset[Hashable]:
    distinct: frozenset[Hashable] = frozenset(items)
    if len(distinct) == len(items):
        return distinct
    counts = Counter(items).items()
    return distinct | {(item, repeat) for item, count in counts for repeat in range(1, count)}


def _compute_f1(left: frozenset[Hashable], right: frozenset[Hashable]) -> float:
    return 2 * len(left & right) / max(len(left) + len(right), 1)


class LcsMatcher:
    """Bit-parallel longest common subsequence (LCS) of one sequence, `stems`, with many others."""

    def __init__(self, stems: list[str]) -> None:
        self._full_mask = (1 << len(stems)) - 1
        self._match_masks: dict[str, int] = {}
        for index, stem in enumerate(stems):
            self._match_masks[stem] = self._match_masks.get(stem, 0) | 1 << index

    def _compute_columns(self, stems: list[str]) -> list[tuple[int, int]]:
        """Return the columns of the LCS table for those of `stems` that the sequence contains.

        A column is two bit masks: where the stem matches, and where the LCS length increases.
        """
        columns, unmatched = [], self._full_mask
        for match_mask in filter(None, map(self._match_masks.get, stems)):
            matched = unmatched & match_mask
            unmatched = ((unmatched + matched) | (unmatched - matched)) & self._full_mask
            columns.append((match_mask, self._full_mask ^ unmatched))
        return columns

    def compute_lcs_length(self, stems: list[str]) -> int:
        """Return the length of the LCS with `stems`."""
        columns = self._compute_columns(stems)
        return columns[-1][1].bit_count() if columns else 0

    def find_lcs_indices(self, stems: list[str]) -> set[int]:
        """Return the sequence's indices in its LCS with `stems`. Ties break as in `rouge-score`."""
        columns, indices, remaining = self._compute_columns(stems), set(), self._full_mask
        for stem in reversed(stems):
            if not columns:
                break
            matches, increases = columns.pop() if stem in self._match_masks else (0, columns[-1][1])
            if not (stop := ((matches | increases) & remaining).bit_length()):
                break
            if matches >> (stop - 1) & 1:
                indices.add(stop := stop - 1)
            remaining = (1 << stop) - 1
        return indices


def _compute_rouge_lsum(reference: list[list[str]], summary: list[list[str]]) -> float:
    hits: Counter[str] = Counter()
    for line in reference:
        indices = set().union(*map(LcsMatcher(line).find_lcs_indices, summary))
        hits.update(line[index] for index in indices)
    hits &= Counter(chain(*summary))
    return 2 * hits.total() / max(sum(map(len, reference + summary)), 1)


def compute_rouge(reference: str, summary: str) -> tuple[float, float, float]:
    """Return ROUGE-1, ROUGE-2 and ROUGE-Lsum, from 0 to 1.

    `reference` and `summary` have one sentence per line.
    """
    reference_lines, summary_lines = (
        list(map(tokenize_terms, text.split("\n"))) for text in (reference, summary)
    )
    reference_ngrams = NgramSets.from_stems([*chain(*reference_lines)])
    rouge1, rouge2 = reference_ngrams.compute_f1(NgramSets.from_stems([*chain(*summary_lines)]))
    return rouge1, rouge2, _compute_rouge_lsum(reference_lines, summary_lines)
