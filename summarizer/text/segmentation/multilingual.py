"""Whole sentences for text that is not English, which the tagger cannot analyse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from summarizer.text.document import (
    HAS_WORD,
    Document,
    Fact,
    Sentence,
    Splitter,
    Text,
    validate_text,
)
from summarizer.text.language import is_english
from summarizer.text.segmentation.layout import Layout, read_layout
from summarizer.text.tokens import BLANK, Tokens
from summarizer.text.word_count import HAN_AND_KANA, THAI_AND_RELATED

# An ordinal ("3. Oktober") or a likely abbreviation: "z.", "Sra.", "Prof.", "bzw.", "им.".
_ABBREVIATION = re.compile(
    r"(?<![\w'’-])(?:\d{1,2}|[a-z]|[A-Z][a-z]{0,2}|Prof|[b-df-hj-np-tv-xz]{2,4}|[А-я]{1,2})\.\Z"
)
_MAX_ABBREVIATION_CHARS = 5
# Thai and Lao have no period. A space separates their sentences, and some phrases.
_THAI_SPACE = re.compile(r"(?<=[\u0e00-\u0eff]) +(?=[\u0e00-\u0eff])")
_MIN_THAI_SENTENCE_CHARS = 80
# The vowel signs of Indic scripts are not `\w`. Without spaces, a token is about one word long.
_UNSPACED = HAN_AND_KANA + THAI_AND_RELATED
_TOKEN = re.compile(
    rf"[{HAN_AND_KANA}]{{1,2}}|[{THAI_AND_RELATED}]{{1,4}}"
    rf"|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])++|[^{BLANK}]"
)


@dataclass(frozen=True, slots=True)
class MultilingualSplitter:
    """Passes English to `english_splitter`. In any other language, each sentence is one fact."""

    english_splitter: Splitter

    def split(self, text: Text) -> Document:
        if is_english(validate_text(text)):
            return self.english_splitter.split(text)
        layout = read_layout(text)
        is_presegmented = not isinstance(text, str) and layout.structure is None
        spans = layout.segments if is_presegmented else _find_sentence_spans(layout)
        sentences = [Sentence(start, end, [Fact(start, end)]) for start, end in spans]
        document = Document(layout.text, sentences, structure=layout.structure, is_english=False)
        vars(document)["tokens"] = _tokenize_text(layout.text)
        return document


def _find_sentence_spans(layout: Layout) -> list[tuple[int, int]]:
    """A doubtful boundary is ignored: two sentences as one unit are better than half of one."""
    text = layout.text
    spans: list[tuple[int, int]] = []
    for start, end in _divide_segments(layout):
        if spans and (
            _ends_in_abbreviation(text, spans[-1][1], start)
            or not HAS_WORD.search(text, start, end)
        ):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _divide_segments(layout: Layout) -> Iterator[tuple[int, int]]:
    text = layout.text
    gaps = [match.span() for match in _THAI_SPACE.finditer(text)]
    gaps += (
        (offset - 1, offset)
        for offset in layout.ambiguous_boundaries
        if text[offset - 2 : offset] == ". "
    )
    gaps.sort(reverse=True)
    for start, end in layout.segments:
        while gaps and gaps[-1][1] < end:
            left, right = gaps.pop()
            if left - start >= (1 if text[left - 1] == "." else _MIN_THAI_SENTENCE_CHARS):
                yield start, left
                start = right
        yield start, end


def _ends_in_abbreviation(text: str, end: int, next_start: int) -> bool:
    match = _ABBREVIATION.search(text, max(end - _MAX_ABBREVIATION_CHARS, 0), end)
    return match is not None and text.count("\n", end, next_start) < 2


def _tokenize_text(text: str) -> Tokens:
    matches = list(_TOKEN.finditer(text))
    starts, ends = np.array([match.span() for match in matches], np.int64).T
    return Tokens([match[0] for match in matches], starts, ends, starts > np.append(0, ends[:-1]))
