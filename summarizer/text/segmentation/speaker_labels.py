"""Line prefixes that have the form of a speaker label, such as "[10:02] Ann Lee:"."""

import re
from collections import Counter
from dataclasses import dataclass

_TIME = r"\d{1,2}:\d\d[\d:.]{0,7}+(?:\s?[AaPp][Mm]\b)?"
_TIMESTAMP = rf"[\[(]?(?:\d[\d/.-]{{5,9}}+,? )?{_TIME}[\])]?"
_NAME_WORD = r"(?:[a-z]{1,2}['’-])?[^\W\d_a-z][\w.'’#-]{0,30}+"
_NAME = rf"#?{_NAME_WORD}(?: (?:[a-z]{{2,3}} ){{0,2}}(?:{_NAME_WORD}|\d{{1,3}}\b(?!:\d))){{0,6}}"
_ROLE = r"(?: \([^\n:]{1,120}\)|(?:,| [-–—]) [A-Z][^\n:.!?,]{1,60}+(?=:))?"
_LABEL_END = r"\*{0,2}+ ?:\*{0,2}+(?![\d/:])[ \t]*+"
LABEL = re.compile(
    rf"(?:{_TIMESTAMP}[ \t]++(?:[-–|] )?)?"
    rf"(?:\*{{0,2}}+(?P<name>{_NAME}|@?[a-z][\w.-]{{1,30}}+(?: \d\b)?)"
    rf"(?:{_ROLE}| {_TIMESTAMP}){_LABEL_END}"
    r"|<(?P<nickname>\w{2,30})>[ \t]++(?=\w)(?![^\n<]{0,200}+</))"
)
_LINE_START = re.compile(r"^[ \t]*+(?=[^\n:>]{1,180}+[:>])", re.MULTILINE)
_SENTENCE_START = re.compile(r"[.!?…][\"”’')]?[ \t]++(?=[^\n:.!?]{1,40}+:)")
_BARE_NAME = re.compile(r"(?<=[^\s:] )([A-Z]\w{0,30}+): ")


@dataclass(frozen=True, slots=True)
class SpeakerLabel:
    """A label of the speaker `name` at `text[start:end]`, with its timestamp, role and colon."""

    name: str
    start: int
    end: int


def find_speaker_labels(text: str) -> list[SpeakerLabel]:
    """Find the candidate labels in `text`, in order. `find_turns` decides if it is a dialogue."""
    labels = _match_labels(_LINE_START, text)
    if not labels:
        return []
    counts = Counter(label.name for label in labels)
    starts_with_label = not text[: labels[0].start].strip()
    is_lowercase_chat = starts_with_label and labels[0].name.islower()
    # A wrapped line of prose may start with a lowercase word and a colon.
    labels = [
        label
        for label in labels
        if is_lowercase_chat or counts[label.name] > 1 or not label.name.islower()
    ]
    is_inline = starts_with_label and len(counts) == 1
    inline_labels = [
        label
        for label in _match_labels(_SENTENCE_START, text)
        if label.name in counts or (is_inline and not label.name.islower())
    ]
    if is_inline:
        bare = [SpeakerLabel(match[1], *match.span()) for match in _BARE_NAME.finditer(text)]
        if any(label.name in counts for label in bare):
            inline_labels += bare
    merged: list[SpeakerLabel] = []
    for label in sorted(labels + inline_labels, key=lambda label: label.start):
        if not merged or label.start >= merged[-1].end:
            merged.append(label)
    return merged if len(merged) > 1 else []


def _match_labels(prefix: re.Pattern[str], text: str) -> list[SpeakerLabel]:
    """Match a label after each occurrence of `prefix` in `text`."""
    return [
        SpeakerLabel(match["name"] or match["nickname"], *match.span())
        for occurrence in prefix.finditer(text)
        if (match := LABEL.match(text, occurrence.end()))
    ]
