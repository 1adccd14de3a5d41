"""Pairing the quotation marks of a text."""

import re
from dataclasses import dataclass

from summarizer.text.markup import PADDING, Span, mask_html

_MAX_DEPTH = 16

_FAMILIES = {
    **dict.fromkeys('"“”„', '"'),
    **dict.fromkeys("'‘’", "'"),
    **dict.fromkeys("«»", "«"),
    **dict.fromkeys("「」", "「"),
}
_OPENING_MARKS, _CLOSING_MARKS = "“„‘«「", "”’»」"
# A paragraph break or a quotation mark. An apostrophe between letters is neither.
_EVENT = re.compile(
    r"""(?=[\n"“”„'‘’«»「」`])(?:\n(?:\s*\n\s*+|[ \t]*+(?=["“‘'])(?<=[.!?:]\n))"""
    rf"""|(?:``|''|[^\n`](?<!\w['‘’](?=\w))){PADDING}*+)"""
)
_ELISION = re.compile(r"(?:[smdnt]|re|ve|ll|em|(?i:tis|twas|til)|\d\ds?)\b(?!['’](?<!n.)|[,.]\d)")
_SENTENCE_BOUNDARY = re.compile(r"[.!?]\s+[A-Z]")
_MAX_AMBIGUOUS_CHARS = 400


@dataclass(slots=True)
class _OpenQuotation:
    family: str
    start: int
    is_speech: bool
    """Whether it starts a paragraph or has a capital letter, so that it may stay unclosed."""
    fallback_end: int | None = None
    """The end of an apostrophe that closes it unless an unambiguous mark does: `the players' `."""


class _QuotationScanner:
    """Pairs the quotation marks of `text` in one pass."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._stack: list[_OpenQuotation] = []
        self._spans: list[Span] = []
        self._reopening_offset = -1

    def find_spans(self) -> list[Span]:
        """Return the spans of all quotations, nested ones included."""
        for event in _EVENT.finditer(self._text):
            if event[0][0] == "\n":
                self._end_paragraph(*event.span())
            elif event.start() != self._reopening_offset:
                self._read_mark(event)
        self._end_paragraph(len(self._text), len(self._text))
        return self._spans

    def _end_paragraph(self, end: int, next_start: int) -> None:
        if not self._stack:
            return
        outer, next_mark = self._stack[0], self._text[next_start : next_start + 1]
        while self._text[end - 1].isspace():
            end -= 1
        is_unclosed_speech = outer.is_speech and not self._text[end - 1].isalnum()
        if is_unclosed_speech and _FAMILIES.get(next_mark) == outer.family:
            self._discard_from(1)
            self._reopening_offset, outer.fallback_end = next_start, None
            return
        if is_unclosed_speech and outer.fallback_end is None:
            outer.fallback_end = end
        self._discard_from(0)

    def _discard_from(self, depth: int) -> None:
        """Remove the open quotations from `depth` on, recording those that have a fallback end."""
        self._spans += [
            (quotation.start, quotation.fallback_end)
            for quotation in self._stack[depth:]
            if quotation.fallback_end
        ]
        del self._stack[depth:]

    def _read_mark(self, event: re.Match[str]) -> None:
        text, (start, end) = self._text, event.span()
        mark = event[0].rstrip(PADDING)
        family = _FAMILIES.get(mark, '"')
        before, after = text[start - 1 : start] or "\n", text[end : end + 1] or "\n"
        if family == "'" and self._is_apostrophe(start, end):
            return
        families = [quotation.family for quotation in self._stack]
        depth = len(families) - 1 - families[::-1].index(family) if family in families else None
        follows_space = before.isspace() or before in "([{=" or before in _OPENING_MARKS
        follows_punctuation = after.isalnum() and (
            before in ":—–-/*\"'" or (depth is None and not before.isalnum())
        )
        if mark == "``" or (mark in _OPENING_MARKS and (follows_space or depth is None)):
            is_opening = True
        elif before.isspace() and after.isspace():  # Tokenized text spaces its marks.
            is_opening = depth is None and family == '"' and mark not in _CLOSING_MARKS
        else:
            is_opening = (follows_space or follows_punctuation) and not after.isspace()
            is_opening &= mark not in _CLOSING_MARKS and (depth is None or after not in ".,;:)")
        if is_opening:
            self._open_quotation(family, start, after, depth)
        elif depth is not None:
            self._close_quotation(depth, end, family == "'" and before in "sn" and after == " ")

    def _is_apostrophe(self, start: int, end: int) -> bool:
        """Whether the single mark from `start` to `end` is part of a word."""
        before = self._text[start - 1 : start]
        if before.isalnum():
            return self._text[end : end + 1].isalnum() or self._text[start - 2 : start] in (
                "'n",
                "’n",
            )
        return bool(_ELISION.match(self._text, end))

    def _open_quotation(self, family: str, start: int, after: str, depth: int | None) -> None:
        if depth is not None and (
            self._stack[depth].fallback_end or not self._stack[depth].is_speech
        ):
            self._discard_from(depth)
        preceding = self._text[max(0, start - 3) : start].rstrip(" \t\u00a0")
        is_speech = preceding[-1:] in "\n:" or (after.isupper() and preceding[-1] in ",.?!")
        if len(self._stack) < _MAX_DEPTH:
            self._stack.append(_OpenQuotation(family, start, is_speech))

    def _close_quotation(self, depth: int, end: int, is_ambiguous: bool) -> None:
        quotation = self._stack[depth]
        if is_ambiguous and (quotation.is_speech or depth == 0):
            if (
                quotation.fallback_end is None
                and end - quotation.start <= _MAX_AMBIGUOUS_CHARS
                and not _SENTENCE_BOUNDARY.search(self._text, quotation.start, end)
            ):
                quotation.fallback_end = end
            return
        quotation.fallback_end = end
        self._discard_from(depth)


def find_quotations(text: str) -> list[Span]:
    """Find the outermost quotations of `text`, in order, as spans that include their marks.

    A quotation that reopens in each paragraph is one span. Speech whose closing mark is missing
    ends with its paragraph, and any other unpaired mark is ignored.
    """
    outermost: list[Span] = []
    for start, end in sorted(_QuotationScanner(mask_html(text)).find_spans()):
        if not outermost or start >= outermost[-1][1]:
            outermost.append((start, end))
    return outermost
