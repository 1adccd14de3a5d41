"""Building the facts of a sentence from its clause boundaries, for every splitter."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from summarizer.text.document import HAS_WORD, Fact, Sentence
from summarizer.text.segmentation.blocks import BULLET
from summarizer.text.segmentation.speaker_labels import LABEL

CLAUSE_PUNCTUATION = ",;:-–—"
_AFTER_CUT = re.compile(
    rf"(?:[{re.escape(CLAUSE_PUNCTUATION)}]*+"
    r"(?:(?<=\S)[\"”’']++| [”’](?= ))?(?:\s++|(?<=[-—])(?=\w))"
    r"|(?<=\s)(?:and|but|or)\s++)*+",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"\s|—|--")
_ENTITY_PREFIX = re.compile(r"&#?\w*+\Z")
_PAGE_BREAK = re.compile(r"\f|\n[ \t\r]*+\n")
_AGENCY = r"\((?:(?i:cnn|reuters)[\w .]{0,15}|[A-Z]{2,3})\)"
_DATELINE = re.compile(
    rf"(?:[A-Z][\w.'-]*+,? ){{0,6}}{_AGENCY}(?:\s*+[-–—]++\s*+|(?=[A-Z]))"
    rf"|[\w ,.'-]{{0,45}}\((?i:cnn|reuters)\)\s*+[-–—]++\s*+|{_AGENCY}\s*+"
    r"|(?:[A-Z][A-Z .]{2,25}(?:, [\w .]{2,20})?)?\([\w .]{2,25}\)\s*+[-–—]++\s++"
)
CONNECTIVE = re.compile(r"(?:but|and|however,|yet,)\s++(?=\w)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ClauseBoundary:
    """The words and marks at `text[start:end]`, which belong to neither neighbouring fact."""

    start: int
    end: int
    may_end: bool
    """What comes before is complete without what follows."""
    may_start: bool
    """What follows is complete without what comes before."""


def cut_sentence(
    text: str, start: int, end: int, cuts: Iterable[ClauseBoundary], fragment: bool
) -> Sentence:
    """Build the sentence at `text[start:end]` from its ordered `cuts` and its `fragment` flag.

    The first fact starts after any list marker, dateline or "But". The last keeps the closing
    marks. Cuts in a speaker label, in an HTML entity or near a page break are ignored.
    """
    fact_start = start
    for prefix in (BULLET, _DATELINE, CONNECTIVE):
        if (match := prefix.match(text, start, end)) and HAS_WORD.search(text, match.end(), end):
            fact_start = match.end()
            break
    label = LABEL.match(text, start, end)
    first_cut_offset = label.end() if label else start
    if _PAGE_BREAK.search(text, start, end):
        first_cut_offset = end
    facts = []
    needs_previous = False
    for cut in cuts:
        if cut.start < first_cut_offset or _ENTITY_PREFIX.search(
            text, max(start, cut.start - 10), cut.start
        ):
            continue
        left = cut.start
        while left > fact_start and (
            text[left - 1].isspace() or text[left - 1] in CLAUSE_PUNCTUATION
        ):
            left -= 1
        after = _AFTER_CUT.match(text, cut.end, end)
        right = after.end() if after else cut.end
        if (
            _SEPARATOR.search(text, left, right)
            and HAS_WORD.search(text, fact_start, left)
            and HAS_WORD.search(text, right, end)
        ):
            facts.append(Fact(fact_start, left, needs_previous, not cut.may_end))
            fact_start, needs_previous = right, not cut.may_start
    facts.append(Fact(fact_start, end, needs_previous))
    return Sentence(start, end, facts, fragment)
