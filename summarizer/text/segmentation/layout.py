"""The sentence boundaries that the layout and punctuation of a text allow.

Most boundaries are certain. Only the ambiguous ones ("U.S. Officials said") are left to a parser
or the tagger, so no model can end a sentence inside a number or an address.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from summarizer.text.document import HAS_WORD, Text, validate_text
from summarizer.text.markup import Span, find_page_breaks, mask_html
from summarizer.text.segmentation.blocks import BULLET as BULLET
from summarizer.text.segmentation.blocks import VISIBLE, find_block_starts, is_incomplete
from summarizer.text.segmentation.punctuation import Certainty, find_sentence_starts
from summarizer.text.segmentation.speaker_labels import find_speaker_labels
from summarizer.text.structured_text import StructuredText

_LETTER_AFTER_PERIOD = re.compile(r"\.(?<=\w{4}\.)\s+([^\W\d])")
_CONTEXT_CHARS = 200
_MIN_PROSE_WORDS = 7


@dataclass(frozen=True, slots=True)
class Layout:
    """The sentence boundaries of `text` that need no model."""

    text: str
    segments: list[Span]
    """The spans that certainly begin and end a sentence."""
    ambiguous_boundaries: set[int]
    """The offsets inside them at which another sentence may start."""
    structure: StructuredText | None = None
    """The converted document whose prose `text` is, if any."""


def read_layout(source: Text) -> Layout:
    """Find the layout of `source`. Raises InputError if it has no words."""
    text = masked = validate_text(source)
    ambiguous_starts: set[int] = set()
    structure = source if isinstance(source, StructuredText) else None
    if isinstance(source, str | StructuredText):
        # A text that has no words apart from its markup is segmented as it is.
        if not structure and HAS_WORD.search(decoded := mask_html(text)):
            masked = _mask_page_breaks(decoded)
        edges = {len(text)}
        for offset, certainty in _find_starts(masked):
            (edges if certainty is Certainty.CERTAIN else ambiguous_starts).add(offset)
    else:
        edges = set(accumulate((len(sentence) + 1 for sentence in source), initial=0))
    spans = [
        visible.span()
        for start, end in pairwise(sorted(edges))
        if HAS_WORD.search(masked, start, end) and (visible := VISIBLE.search(masked, start, end))
    ]
    return Layout(text, spans, ambiguous_starts - edges, structure)


def _find_starts(text: str) -> Iterator[tuple[int, Certainty]]:
    is_cased = _is_cased(text)
    label_ends = {label.start: label.end for label in find_speaker_labels(text)}
    block_starts = sorted({*find_block_starts(text, is_cased), *label_ends})
    for start, end in pairwise([*block_starts, len(text)]):
        yield start, Certainty.CERTAIN
        yield from find_sentence_starts(text, min(label_ends.get(start, start), end), end, is_cased)


def _is_cased(text: str) -> bool:
    """Whether the sentences of `text` start with capital letters."""
    is_lowercase = [letter.islower() for letter in _LETTER_AFTER_PERIOD.findall(text)]
    return text != text.lower() and sum(is_lowercase) <= max(len(is_lowercase) / 2, 1)


def _mask_page_breaks(text: str) -> str:
    """Replace each page break of `text` that is inside a sentence with as many spaces."""
    parts, position = [], 0
    for start, end in find_page_breaks(text):
        line = text[max(0, start - _CONTEXT_CHARS) : start].rpartition("\n")[2]
        is_prose = len(line.split()) >= _MIN_PROSE_WORDS and "\f" in text[start:end]
        if text[end].islower() or is_incomplete(line) or is_prose:
            parts += [text[position:start], " " * (end - start)]
            position = end
    return "".join([*parts, text[position:]])
