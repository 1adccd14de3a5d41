"""Formatting a passage of the source as one summary line."""

import re
from collections import Counter
from functools import lru_cache

from summarizer.text.markup import FOOTNOTE_MARKS, decode_html, find_page_breaks
from summarizer.text.segmentation.lexicon import NUMBER_WORDS

TERMINAL_PUNCTUATION = ".!?…。．！？｡।॥؟۔։።፧។။"
CLOSING_MARKS = "\"”’'»」』）)]*_"
_CLAUSE_PUNCTUATION = ",;-–—"
_INVISIBLE = str.maketrans("", "", "\u200b\ufeff\u00ad")
_COMPOUND_PREFIXES = {"self", "well", *NUMBER_WORDS} - {"ten"}
_WORD = re.compile(r"\w++(?:-\w++)*+")
_SOFT_HYPHEN_BREAK = re.compile(r"\u00ad\s++")
_HYPHENATED_BREAK = re.compile(r"(?<![\w-])([\w-]++)(?<=\w-)[ \t]*+[\r\n]\s*+(?=([\w-]++))")
# A word with an inner capital or symbol is a name or an address: iPhone, example.org.
# So is one after a symbol other than a quotation mark or a bracket: --base, .env, @ada.
_LOWERCASE_OPENING = re.compile(
    r"^([\s\"“‘'«(\[¿¡]*+)([^\W\d_])(?=[^\W\dA-Z_]*+(?![\w@]|[.:/]+\w{2}|://))"
)
# The last but one item of a list ends in the conjunction that leads to the last.
_FINAL_CONJUNCTION = re.compile(r"[,;] and\Z")
_SPACED_ENDING = re.compile(r"(?<=[^\s.!?:]) (?=[.!?]\Z)|(?<=[.!?:]) \.\Z(?<!\. \. \.)")


def format_line(passage: str, source: str = "", *, is_decoded: bool = False) -> str:
    """Format `passage` as a sentence, leaving its quotation marks as they are.

    Args:
        passage: a slice of the source text.
        source: the whole text, whose spelling decides whether a hyphen at a line end is kept.
        is_decoded: whether markup has been converted, so that a remaining `<p>` is content.

    Returns:
        A line of at most `count_words(passage)` words.
    """
    line = passage if is_decoded else decode_html(passage)
    for start, end in reversed(list(find_page_breaks(line))):
        line = f"{line[:start]}\n{line[end:]}"
    line = _SOFT_HYPHEN_BREAK.sub("", line).translate(_INVISIBLE)
    line = join_hyphenated_words(line, source or line)
    line = " ".join(FOOTNOTE_MARKS.sub("", line.strip()).split())
    line = _terminate_line(_SPACED_ENDING.sub("", line))
    return _LOWERCASE_OPENING.sub(lambda match: match[1] + match[2].title(), line)


def join_hyphenated_words(passage: str, source: str) -> str:
    """Rejoin the words of `passage` that a line break divides, as `source` spells them."""
    return _HYPHENATED_BREAK.sub(lambda match: _join_word(match[1], match[2], source), passage)


def count_words(passage: str) -> int:
    """Count the words of `passage`. Markup for white space (`&nbsp;`, `<br>`) separates words."""
    return len(decode_html(passage).split())


@lru_cache(maxsize=1)
def _count_spellings(source: str) -> Counter[str]:
    """Count the lowercase words of `source`. A hyphenated compound is one word."""
    return Counter(_WORD.findall(source.lower()))


def _join_word(prefix: str, suffix: str, source: str) -> str:
    """Return the replacement for `prefix`, which ends in a hyphen, and the line break after it."""
    stem, counts = prefix[:-1], _count_spellings(source)
    if counts[(prefix + suffix).lower()]:
        return prefix
    if counts[(stem + suffix).lower()]:
        return stem
    if suffix == "and":  # "pre- and post-war"
        return f"{prefix} "
    is_compound = (
        not (stem + suffix).isalpha()
        or suffix[0].isupper() != stem.isupper()
        or len(stem) == 1
        or stem.lower() in _COMPOUND_PREFIXES
        # Both parts are also words elsewhere in the source.
        or all(len(part) > 3 and counts[part.lower()] > 1 for part in (stem, suffix))
    )
    return prefix if is_compound else stem


def _terminate_line(line: str) -> str:
    """End `line` with a period unless it ends in terminal punctuation or a colon."""
    line = _FINAL_CONJUNCTION.sub("", line).rstrip(f" {_CLAUSE_PUNCTUATION}")
    body = line.rstrip(f" {CLOSING_MARKS}")
    if not body or body[-1] in f"{TERMINAL_PUNCTUATION}:：":
        return line
    if body[-1] in ",;":  # `"We won,"` ends as `"We won."`
        return f"{body[:-1]}.{line[len(body) :]}"
    return f"{line}."
