"""The text of a whole web page with one block on each line, as in Common Crawl's WET files."""

import re

from summarizer.conversion.builder import ParsedBlock, Run, build_structured_text
from summarizer.text.document import HAS_WORD
from summarizer.text.formatting import CLOSING_MARKS, TERMINAL_PUNCTUATION
from summarizer.text.structured_text import BlockKind, StructuredText

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_MIN_SENTENCE_CHARS = 30
_MIN_UNTERMINATED_CHARS = 200


def convert_web_text(text: str) -> StructuredText | str:
    """Exclude the menu and link lines of `text`. If it has no other line, return it unchanged."""
    blocks = [
        ParsedBlock(_classify_line(line[0]), line[0], runs=[Run(line[0], *line.span())])
        for line in _LINE.finditer(text)
    ]
    if all(block.kind.is_excluded for block in blocks):
        return text
    return build_structured_text(text, blocks)


def _classify_line(line: str) -> BlockKind:
    is_terminated = line.rstrip(CLOSING_MARKS).endswith(tuple(TERMINAL_PUNCTUATION))
    min_chars = _MIN_SENTENCE_CHARS if is_terminated else _MIN_UNTERMINATED_CHARS
    is_prose = len(line) >= min_chars and HAS_WORD.search(line)
    return BlockKind.PARAGRAPH if is_prose else BlockKind.NAVIGATION
