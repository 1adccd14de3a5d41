"""Artifacts of web pages and PDF files in plain text: entities, footnote marks and page breaks."""

import html
import re
from collections.abc import Iterator
from html.entities import html5

type Span = tuple[int, int]
"""The start and end offsets of a slice of a text."""

PADDING = "\u2060"
"""Fills the rest of a decoded entity in a masked text."""

_HTML = re.compile(r"&(?:[A-Za-z]\w{1,15}|#\d{1,7}|#[xX][\da-fA-F]{1,6});|<(?i:br ?/?|/?p)>")
_EDITORIAL_NOTE = r"\[(?:\^\w{1,20}|[a-z ]{3,30} needed|[a-z]{3,12}\?|note \d{1,3})\]"
_NUMBERED_NOTE = r"\[(?:\d{1,3}(?:[,–-] ?\d{1,3}){0,9}|[a-z])\]"
FOOTNOTE_MARK = rf"(?:{_EDITORIAL_NOTE}|{_NUMBERED_NOTE}|[⁰¹²³⁴-⁹]++)"
# A numbered mark must follow punctuation, because `items[1]` and `m²` are content.
FOOTNOTE_MARKS = re.compile(
    rf"(?:(?<=[.,;:!?])|(?<=[.,!?][\"”’')]))(?:{FOOTNOTE_MARK})++(?![\w(])"
    rf"|(?<=\S)(?:{_EDITORIAL_NOTE})++"
    rf"|(?<=[.!?]) (?:{_NUMBERED_NOTE})++\Z"
)

_PAGE_NUMBER = r"(?:[Pp]age |[-–—] ?)?\d{1,4}(?: ?[-–—]| (?:of|/) \d{1,4})?"
_PAGE_ANCHOR = re.compile(rf"\f|\n[ \t]*+{_PAGE_NUMBER}[ \t\r]*+(?=[\n\f])")
_PAGE_NUMBER_LINE = re.compile(_PAGE_NUMBER)
_LINE_CONTENT = re.compile(r"\S(?:[^\n\f]*\S)?")
_HEADER_CHARACTERS = re.compile(r"(?:[\w &,.:|/©·•–—-]|(?<=\w)['’](?=\w)){1,90}+(?<![.,:])")
_LOWERCASE_WORD = re.compile(r"(?<!\S)[a-z]{4}|(?<!\S)[a-z]++\Z")
_CONTEXT_CHARS = 400
_MAX_HEADER_WORDS = 8


def decode_html(text: str) -> str:
    """Decode the entities of `text`, and replace its line and paragraph tags with line breaks."""
    return _HTML.sub(lambda match: _decode_element(match[0]), text)


def mask_html(text: str) -> str:
    """Decode `text` like `decode_html`, padding each replacement so that no offset changes."""
    return _HTML.sub(lambda match: _mask_element(match[0]), text)


def _decode_element(element: str) -> str:
    if element[0] == "<":
        return "\n\n" if "p" in element.lower() else "\n"
    # `html.unescape` would also decode a prefix: the "&copy" of "&copyright;".
    return html.unescape(element) if element[1] == "#" else html5.get(element[1:], element)


def _mask_element(element: str) -> str:
    decoded = _decode_element(element)
    return decoded.ljust(len(element), " " if decoded.isspace() else PADDING)


def find_page_breaks(text: str) -> Iterator[Span]:
    """Yield each span of `text` that interrupts an unterminated line with a page break.

    A span holds white space, and any page number, running header and running footer.
    """
    position = 0
    for anchor in _PAGE_ANCHOR.finditer(text):
        if anchor.start() < position:
            continue
        window_start = max(position, anchor.start() - _CONTEXT_CHARS)
        before = list(_LINE_CONTENT.finditer(text, window_start, anchor.start()))
        after = list(_LINE_CONTENT.finditer(text, anchor.start(), anchor.end() + _CONTEXT_CHARS))
        while len(before) > 1 and _is_page_margin(text, before[-1], before[-2].end()):
            before.pop()
        while len(after) > 1 and _is_page_margin(text, after[0], after[1].start()):
            after.pop(0)
        if not before or not after:
            continue
        start, end = before[-1].end(), after[0].start()
        position = end
        # A number on an unseparated line of its own is content.
        is_separated = "\f" in text[start:end] or text.count("\n", start, end) >= 4
        if is_separated and (text[start - 1].isalnum() or text[start - 1] in ",;-"):
            yield start, end


def _is_page_margin(text: str, line: re.Match[str], neighbor_offset: int) -> bool:
    """Whether `line` is a page number, header or footer beside the line at `neighbor_offset`."""
    content = line[0]
    if _PAGE_NUMBER_LINE.fullmatch(content):
        return True
    if content[0].islower() or not _HEADER_CHARACTERS.fullmatch(content):
        return False
    is_header = neighbor_offset > line.start()
    gap = text[line.end() : neighbor_offset] if is_header else text[neighbor_offset : line.start()]
    is_isolated = gap.count("\n") > 1
    follows_form_feed = is_header and text[line.start() - 1] == "\f"
    if _LOWERCASE_WORD.search(content):
        return is_header and is_isolated and len(content.split()) <= _MAX_HEADER_WORDS
    return is_isolated or (follows_form_feed and " " in content)
