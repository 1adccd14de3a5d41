"""The punctuation marks that end a sentence, or may end one, within a block of text."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from summarizer.text.markup import FOOTNOTE_MARK, PADDING
from summarizer.text.segmentation.blocks import BULLET
from summarizer.text.segmentation.lexicon import (
    FUNCTION_WORDS,
    INCOMPLETE_ENDINGS,
    is_abbreviation,
    is_prefix_abbreviation,
    may_precede_number,
)
from summarizer.text.tokens import BLANK

_TERMINATOR = re.compile(
    r"(?=[.!?…»।؟۔。！？])(?:"
    r"(?<![.!?…])(?P<mark>\.(?:[ \u00a0]\.){2,}+|[.!?…]++|[»।؟۔])"
    rf"(?P<closers>[\"”’')\]{PADDING}]*+(?: [”’](?= ))?)[*_]{{0,3}}+"
    rf"(?:{FOOTNOTE_MARK}| \[\d{{1,3}}\](?= [A-Z]))*+(?P<space>[{BLANK}]*+)"
    rf"|[。！？]++(?:[」』”）]++(?![と，、]))?+(?![」』”）])[{BLANK}]*+)"
)
_LAST_WORD = re.compile(r"(?<![\w.'’])[\w.]*\Z")
_NEXT_WORD = re.compile(r"\w*")
_CAMEL_CASE = re.compile(r"[a-z]+[A-Z]")  # iPhone
_ATTRIBUTION = re.compile(r"(?:[\w.'’-]+ ){1,3}(?:said|says|asked)\b(?!:| that)")
# Prose on both sides excludes addresses and code: www.Example.org, os.Exit(1), `java.util.List`.
_BEFORE_MISSING_SPACE = re.compile(r"(?<!\S)[\"“‘'($£€]?(?:[^\W_][^\W_]++[,'’-]?)++s?[%)]?\Z")
_AFTER_MISSING_SPACE = re.compile(r"[\"“‘]?(?:[A-Z][a-z]++|[AI](?=[ '’]))(?:['’-]\w++)?,?\s")
_NAME_BEFORE_MARK = re.compile(r"[^\W\d_] (?:[A-Z]\w*+ ){0,3}[A-Z]\w++\Z")
_REPORTER = r"[A-Z][A-Za-z'’]{0,6}+\."
_CITATION = re.compile(
    rf"(?=[A-Z\d(])(?<![\w.])(?:\d{{1,4}} (?:{_REPORTER}\s?){{2,6}}+(?=[§\d])"
    rf"|(?:{_REPORTER}\s){{3,6}}+(?=(?:[A-Z]\w*+,? )?[§\d(])"
    r"|[A-Z][a-z]{1,3}\.\s(?:[A-Z&]\w*+\.?\s){2,4}+(?=§))"
)
_PARENTHESIS = re.compile(r"\((?<=[^.!?\s]\s\()[^()\n]{1,120}+(?=\))")
_ITEM_MARKER = re.compile(r"(?<!\S)(\d{1,2}|[a-z])[.)]\s++(?=\S)")
_CITATION_HINT = re.compile(r"\.\s?(?:[A-Z]\w*+,? )?[\d(]|§")
_FIRST_ITEM_MARKER = re.compile(r"[.)](?<=[1a].)(?<!\S..)\s")
_SINGLE_QUOTE = re.compile(r"(?<!\w)'(?=\w)|(?<=\S)(')(?!\w)")
_CONTEXT_CHARS = 40
_MAX_QUOTATION_CHARS = 500
_MAX_ITEM_CHARS = 1000


class Certainty(Enum):
    CERTAIN = auto()
    AMBIGUOUS = auto()
    """A model decides whether a sentence starts here."""


def find_sentence_starts(
    text: str, start: int, end: int, is_cased: bool
) -> Iterator[tuple[int, Certainty]]:
    """Yield the offsets in the block `text[start:end]` at which another sentence may start.

    `is_cased` is whether a lowercase letter shows that a sentence continues.
    """
    unbroken = list(_PARENTHESIS.finditer(text, start, end))
    if _CITATION_HINT.search(text, start, end):  # Much faster than the search for a citation.
        unbroken += _CITATION.finditer(text, start, end)
    protected_offsets = {offset for match in unbroken for offset in range(*match.span())}
    for markers in _find_inline_lists(text, start, end):
        protected_offsets.update(marker.end(1) for marker in markers)
        if text[markers[1].start() - 2] in ".!?":  # Otherwise the items are parts of a sentence.
            yield from ((marker.start(), Certainty.CERTAIN) for marker in markers)
    if bullet := BULLET.match(text, start, end):
        start = bullet.end()
    quote_count, counted_offset, sentence_start = 0, start, start
    for match in _TERMINATOR.finditer(text, start, end):
        offset = match.end()
        quote_count += text.count('"', counted_offset, offset)
        counted_offset = offset
        is_closed = bool(match["closers"])
        if quote_count % 2 and text.startswith('" ', offset):  # Tokenized text spaces its quotes.
            offset, is_closed = offset + 2, True
        if offset >= end or text[offset] in ",;:)§" or match.start() in protected_offsets:
            continue
        if match.start() - sentence_start <= 2 and text[sentence_start : match.start()].isdigit():
            continue  # A number alone is the marker of a list item.
        certainty: Certainty | None
        if not match["mark"]:
            certainty = Certainty.CERTAIN
        elif match["space"]:
            certainty = _classify_terminator(match, offset, is_closed, is_cased)
        else:
            certainty = _classify_unspaced_terminator(match)
            if certainty and _opens_quotation(match, start, quote_count):
                offset -= 1
        if certainty:
            sentence_start = offset if certainty is Certainty.CERTAIN else sentence_start
            yield offset, certainty


def _find_previous_word(text: str, offset: int) -> str:
    match = _LAST_WORD.search(text, max(0, offset - 12), offset)
    return match[0] if match else ""


def _is_sentence_opener(text: str, offset: int) -> bool:
    """Whether a capitalized function word starts at `offset` in `text`."""
    word = _NEXT_WORD.match(text, offset)
    return word is not None and word[0].istitle() and word[0].lower() in FUNCTION_WORDS


def _classify_terminator(
    match: re.Match[str], offset: int, is_closed: bool, is_cased: bool
) -> Certainty | None:
    """Classify `offset`, which follows the terminator `match`. None is no boundary."""
    text, mark = match.string, match["mark"]
    if is_cased and text[offset].islower() and not _CAMEL_CASE.match(text, offset):
        return None
    opens_sentence = _is_sentence_opener(text, offset)
    if mark == ".":
        word = _find_previous_word(text, match.start())
        if not is_closed and is_prefix_abbreviation(word):  # Or a surname: "Mr Ng. He said"
            return Certainty.AMBIGUOUS if opens_sentence and word.istitle() else None
        is_numbered = text[offset].isdigit() and not is_closed and may_precede_number(word)
        return Certainty.AMBIGUOUS if is_numbered or is_abbreviation(word) else Certainty.CERTAIN
    if mark[0] in ".…":
        previous_word = _find_previous_word(text, match.start() - (text[match.start() - 1] == " "))
        if previous_word in INCOMPLETE_ENDINGS and not is_closed:
            return None
        if " " in mark:
            return Certainty.CERTAIN if opens_sentence or is_closed or len(mark) > 5 else None
        return Certainty.AMBIGUOUS
    if is_closed:
        return None if _ATTRIBUTION.match(text, offset) else Certainty.AMBIGUOUS
    if mark in "।؟۔":
        return Certainty.CERTAIN
    if mark not in ("!", "?") or not text[offset].isupper():
        return Certainty.AMBIGUOUS
    may_be_name = not opens_sentence and follows_name(text, match.start())
    return Certainty.AMBIGUOUS if may_be_name else Certainty.CERTAIN


def follows_name(text: str, offset: int) -> bool:
    """Whether a capitalized word that is not the first of its clause ends at `offset` in `text`."""
    return bool(_NAME_BEFORE_MARK.search(text, max(0, offset - _CONTEXT_CHARS), offset))


def _classify_unspaced_terminator(match: re.Match[str]) -> Certainty | None:
    """Classify the offset after the terminator `match`, which no space follows."""
    text, start = match.string, match.start()
    if len(match["mark"]) > 1 or not _AFTER_MISSING_SPACE.match(text, match.end()):
        return None
    word = _find_previous_word(text, start)
    if is_prefix_abbreviation(word) or is_abbreviation(word):
        return None
    if not _BEFORE_MISSING_SPACE.search(text, max(0, start - _CONTEXT_CHARS), start):
        return None
    may_be_identifier = match[0] == "." and not _is_sentence_opener(text, match.end())
    return Certainty.AMBIGUOUS if may_be_identifier else Certainty.CERTAIN


def _opens_quotation(match: re.Match[str], block_start: int, quote_count: int) -> bool:
    """Whether the straight mark that ends the terminator `match` belongs to the next sentence.

    `quote_count` is the number of double marks from `block_start` to the end of `match`.
    """
    if match["closers"] != "'":
        return match["closers"] == '"' and quote_count % 2 == 1
    window_start = max(block_start, match.start() - _MAX_QUOTATION_CHARS)
    closers = _SINGLE_QUOTE.findall(match.string, window_start, match.start())
    return not closers or bool(closers[-1])


def _find_inline_lists(text: str, start: int, end: int) -> Iterator[list[re.Match[str]]]:
    """Yield the markers of each list in `text[start:end]` that counts from "1." or "a."."""
    if not _FIRST_ITEM_MARKER.search(text, start, end):
        return
    lists: list[list[re.Match[str]]] = []
    for marker in _ITEM_MARKER.finditer(text, start, end):
        preceding = text[max(start, marker.start() - 8) : marker.start()].rstrip()
        if marker[1] in ("1", "a"):
            if not preceding or preceding[-1] in ".:!?":
                lists.append([marker])
        elif lists and preceding.endswith((*".;,!?", " and", " or")):
            previous = lists[-1][-1]
            is_near = marker.start() - previous.end() <= _MAX_ITEM_CHARS
            if is_near and _parse_ordinal(marker[1]) == _parse_ordinal(previous[1]) + 1:
                lists[-1].append(marker)
    yield from (markers for markers in lists if len(markers) > 1)


def _parse_ordinal(marker: str) -> int:
    return int(marker) if marker.isdigit() else ord(marker)
