"""The heading above each sentence of a document."""

from dataclasses import dataclass
from itertools import pairwise

from summarizer.text.constraints.speakers import find_turns
from summarizer.text.constraints.structure import detect_boilerplate, find_statements, group_lines
from summarizer.text.document import Document
from summarizer.text.segmentation.blocks import BULLET
from summarizer.text.structured_text import BlockKind

_MAX_GUESSED_WORDS = 8
_MIN_GUESSED_HEADINGS = 2


@dataclass(frozen=True, slots=True)
class Heading:
    """A heading's `text` without markup, and the index of its first sentence."""

    text: str
    sentence_index: int


def find_headings(document: Document) -> list[Heading | None]:
    """Return the nearest heading at or before each sentence of `document`, or None."""
    headings = _read_headings(document) or _guess_headings(document)
    by_index = {heading.sentence_index: heading for heading in headings}
    current = None
    return [current := by_index.get(index, current) for index in range(len(document.sentences))]


def _read_headings(document: Document) -> list[Heading]:
    return [
        Heading(" ".join(document.text[block.start : block.end].split()), sentences.start)
        for block, sentences in document.block_sentences
        if block.kind is BlockKind.HEADING and sentences
    ]


def _guess_headings(document: Document) -> list[Heading]:
    """Where none is marked, a heading is a short unpunctuated line that a statement follows."""
    is_statement, is_boilerplate = find_statements(document), detect_boilerplate(document)
    turns = find_turns(document)
    headings = []
    for line, following in pairwise(group_lines(document)):
        text = document.get_text(document.sentences[line.start])
        if (
            len(line) == 1
            and turns[line.start] is None
            and text[-1].isalnum()
            and len(text.split()) <= _MAX_GUESSED_WORDS
            and not (BULLET.match(text) and text[0] not in "#0123456789")
            and not (is_statement[line.start] or is_boilerplate[line.start])
            and is_statement[following.start]
        ):
            headings.append(Heading(" ".join(text.lstrip("#").split()), line.start))
    return headings if len(headings) >= _MIN_GUESSED_HEADINGS else []
