"""Map each line of a summary to the segments of the source text that it was taken from."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

# A longer source is abridged to its highlighted segments and _CONTEXT_CHARS on each side.
_MAX_UNABRIDGED_CHARS = 12_000
_CONTEXT_CHARS = 200


@dataclass(frozen=True, slots=True)
class TextSegment:
    """A run of source text whose characters all belong to the same summary lines.

    Attributes:
        text: The source text of the segment.
        line_indices: The summary lines with a span that covers the segment.
        omitted_char_count: The number of source characters omitted after the segment.
    """

    text: str
    line_indices: tuple[int, ...] = ()
    omitted_char_count: int = 0


@dataclass(frozen=True, slots=True)
class HighlightedSummary:
    """The `lines` of a summary, and its source text as consecutive `segments`."""

    lines: list[str]
    segments: list[TextSegment]

    @classmethod
    def from_units(cls, text: str, units: Sequence[Mapping[str, Any]], source: str) -> Self:
        """Split `source` at the span boundaries of `units`.

        Args:
            text: The rendered summary.
            units: The summary's units, as dicts in the format of the `units` output column.
            source: The text that the spans refer to. If it is empty, there are no segments.
        """
        segments = list(_split_source(text, units, source)) if source else []
        if len(source) > _MAX_UNABRIDGED_CHARS:
            segments = [short for segment in segments for short in _abridge_segment(segment)]
        return cls(text.split("\n"), segments)

    @property
    def char_count(self) -> int:
        """The number of characters displayed."""
        return sum(map(len, self.lines)) + sum(len(segment.text) for segment in self.segments)


def map_units_to_lines(text: str, unit_texts: Sequence[str]) -> Iterator[int]:
    """Yield, for each of `unit_texts`, the index of the line of `text` that contains it.

    Output rows do not store this mapping. Units are in the order of their lines, and a line has
    the words of its units, except where rendering has replaced a pronoun or removed markup.
    """
    unmatched_words = [_count_words(line) for line in text.split("\n")]
    line_index = 0
    for position, words in enumerate(map(_count_words, unit_texts)):
        if position and line_index + 1 < len(unmatched_words):
            current, following = (words & unmatched_words[line_index + step] for step in (0, 1))
            line_index += following.total() > current.total()
        unmatched_words[line_index] -= words
        yield line_index


def _count_words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", text.upper()))


def _split_source(
    text: str, units: Sequence[Mapping[str, Any]], source: str
) -> Iterator[TextSegment]:
    """Sweep over span boundaries. Spans can overlap, since two fused lines can share a sentence."""
    # Source offset -> (line index, +1 where a span starts or -1 where it ends).
    events: dict[int, list[tuple[int, int]]] = defaultdict(list, {0: [], len(source): []})
    line_indices = map_units_to_lines(text, [unit["text"] for unit in units])
    for line_index, unit in zip(line_indices, units, strict=True):
        for span in unit["spans"]:
            events[span["start"]].append((line_index, 1))
            events[span["end"]].append((line_index, -1))
    open_span_counts: dict[int, int] = {}
    for start, end in pairwise(sorted(events)):
        for line_index, delta in events[start]:
            open_span_counts[line_index] = open_span_counts.get(line_index, 0) + delta
        open_span_counts = {index: count for index, count in open_span_counts.items() if count}
        yield TextSegment(source[start:end], tuple(sorted(open_span_counts)))


def _abridge_segment(segment: TextSegment) -> list[TextSegment]:
    text = segment.text
    if segment.line_indices or len(text) < 3 * _CONTEXT_CHARS:
        return [segment]
    return [
        TextSegment(text[:_CONTEXT_CHARS], omitted_char_count=len(text) - 2 * _CONTEXT_CHARS),
        TextSegment(text[-_CONTEXT_CHARS:]),
    ]
