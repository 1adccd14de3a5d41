"""Markup inside a string: detecting it, and converting it as `--markup` says."""

import re

from summarizer.conversion.converter import convert_document
from summarizer.text.document import MAX_CHARS, Text, validate_text

_FORMAT_NAMES = {"markdown": "Markdown", "html": "HTML"}
_HTML_START = re.compile(
    r"[\s\ufeff]*+(?:(?:<\?xml[^>]{0,200}+>|<!--.{0,2000}?-->)\s*+){0,9}+"
    r"<(?:(?P<page>!doctype\s+html|html|head|body)"
    r"|(?P<block>p|div|article|section|main|header|h[1-6]|ul|ol|table|blockquote|figure))[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_CODE_FENCE = re.compile(r"^ {0,3}```++[\w+#. -]{0,30}\r?$", re.MULTILINE)
_TABLE_DELIMITER = re.compile(r"\|[^\n]*+\n\|? ?:?-++:? ?\|(?: ?:?-++:? ?\|?)*+ *+\r?(?:\n|\Z)")
_HEADING = re.compile(r"(?:\A|\n\r?\n)#{1,6} (?!of\b)[^\s#\d]|\n#{2,6} \w")
_LINK = re.compile(r"[^\W\d]\W?\]\((?:https?://|[#/]|[\w./-]{1,200}\.\w{2,4}[)#])")
_STRONG_EMPHASIS = re.compile(r"\*\*(?<![\w*]\*\*)\w[^*\n]{0,200}+(?<=\S)\*\*(?![\w*])")
_MIN_MARKDOWN_SIGNS = 2


def detect_markup(text: str) -> str:
    """Return "html" or "markdown" if `text` has syntax that prose does not have, else "none"."""
    if start := _HTML_START.match(text):
        if start["page"]:
            return "html"
        # A README may also start and end with HTML blocks.
        if text.rstrip().endswith(">") and not _is_markdown(text):
            return "html"
    return "markdown" if _is_markdown(text) else "none"


def convert_markup(text: Text, markup: str) -> Text:
    """Convert `text` if it is a string of `markup`: "auto", "none", "markdown" or "html"."""
    if not isinstance(text, str):
        return text
    markup = detect_markup(text) if markup == "auto" else markup
    if markup == "none":
        return text
    if markup == "markdown" or len(text) <= MAX_CHARS:  # Most of a large page is not its text.
        validate_text(text)
    return convert_document(_FORMAT_NAMES[markup], text)


def _is_markdown(text: str) -> bool:
    """Whether `text` has a code fence, a table, or two headings, links or bold spans."""
    # A search for one character is far cheaper than a regular expression's scan.
    if "`" in text and len(_CODE_FENCE.findall(text)) >= 2:
        return True
    if "|" in text and _TABLE_DELIMITER.search(text):
        return True
    patterns = {"#": _HEADING, "]": _LINK, "*": _STRONG_EMPHASIS}
    counts = (len(pattern.findall(text)) for mark, pattern in patterns.items() if mark in text)
    return sum(counts) >= _MIN_MARKDOWN_SIGNS
