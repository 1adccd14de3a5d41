"""Paragraphs, headings and list items: the line breaks that end a sentence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from summarizer.text.segmentation.lexicon import INCOMPLETE_ENDINGS, is_prefix_abbreviation
from summarizer.text.tokens import BLANK

BULLET = re.compile(r"(?:[-*+•‣▪◦·–—]|#{1,6}|\(?\d{1,2}[.)]|\(?[a-z]\))[ \t]+")
VISIBLE = re.compile(rf"[^{BLANK}](?:.*[^{BLANK}])?", re.DOTALL)
_LINE = re.compile(r"([^\n\r\f\u2028\u2029]*)(?:\r\n|[\n\r\f\u2028\u2029]|\Z)")
_SENTENCE_END = re.compile(r"[.!?…][\"”’')\]]*+(?:\s|\Z)")
_INNER_SENTENCE_END = re.compile(r"[.!?](?<=[a-z]{4}.)[\"”’')]?\s++[A-Z]")
_MAX_WRAP_WIDTH = 130
_MIN_FILL_RATIO = 0.85


@dataclass(frozen=True, slots=True)
class _Line:
    start: int
    indent: int
    content: str


def find_block_starts(text: str, is_cased: bool) -> Iterator[int]:
    """Yield the offset of each line of `text` that does not continue a wrapped line.

    Args:
        text: the text, with its markup masked.
        is_cased: whether a lowercase letter shows that a sentence continues.
    """
    paragraph: list[_Line] = []
    for match in _LINE.finditer(text):  # The last match is always empty.
        if visible := VISIBLE.search(match[1]):
            paragraph.append(_Line(match.start() + visible.start(), visible.start(), visible[0]))
        elif paragraph:
            yield paragraph[0].start
            if len(paragraph) > 1:
                yield from _find_unwrapped_starts(paragraph, is_cased)
            paragraph = []


def is_incomplete(line: str) -> bool:
    """Whether the last word or mark of `line` requires a continuation."""
    last_word = line.rsplit(maxsplit=1)[-1]
    return (
        last_word in INCOMPLETE_ENDINGS
        or last_word[-1] in ",;\u00ad"
        or (last_word[-1] == "-" and last_word[-2:-1].isalpha())
        or (last_word[-1] == "." and is_prefix_abbreviation(last_word[:-1]))
    )


def _find_unwrapped_starts(lines: list[_Line], is_cased: bool) -> Iterator[int]:
    width = max(len(line.content) for line in lines)
    has_sentences = any(_SENTENCE_END.search(line.content) for line in lines)
    is_wrapped_prose = has_sentences and width <= _MAX_WRAP_WIDTH
    in_list = in_sentence = False
    for line, following in pairwise(lines):
        content = line.content
        bullet = BULLET.match(content)
        in_list = in_list or bool(bullet)
        filled_width = len(content) + len(following.content.split(maxsplit=1)[0])
        is_full = is_wrapped_prose and filled_width >= _MIN_FILL_RATIO * width
        if bullet and content[0] == "#":
            is_wrapped = False
        elif BULLET.match(following.content):
            # A wrapped line may begin with a dash, or with the "12." that ends its sentence.
            is_wrapped = is_full and not in_list and content[-1] not in ":.!?"
        elif is_full or (is_cased and following.content[0].islower()) or is_incomplete(content):
            is_wrapped = True
        elif not content[-1].isalnum():
            is_wrapped = False
        elif in_list:
            is_wrapped = following.indent > (line.indent if bullet else lines[0].indent)
        else:
            # A heading neither starts in mid-sentence nor shares a first-line or block indent.
            is_wrapped = (
                in_sentence
                or bool(_INNER_SENTENCE_END.search(content))
                or (
                    has_sentences
                    and line.indent + following.indent > 0
                    and content.rsplit(maxsplit=1)[-1].islower()
                    and 2 * filled_width >= width
                )
            )
        in_sentence = is_wrapped and content[-1] not in '.!?:"”'
        if not is_wrapped:
            yield following.start
