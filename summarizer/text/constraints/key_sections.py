"""The sections in which a report, a paper, a letter or a meeting states its findings.

They are a feature of the trained models, so a change here requires retraining.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from summarizer.text.document import Document

_HEADING = re.compile(r"(?:#++ |\*\*)?(?:(?:\d[\d.]*+|[IVX]++\.) ++)?([^\W\d][^.!?]{0,70}+)")
_KEY_HEADING = re.compile(
    r"(?:(?:executive|key|main|our) )?(?:abstract|summary|conclusions?|concluding remarks|"
    r"findings|results|recommendations?|decisions?|action items|next steps)"
    r"(?: (?:and|&|of) [\w ]{1,30})?[:* ]*",
    re.IGNORECASE,
)
_GREETING = re.compile(r"^(?:Subject: |(?:Hi|Hello|Dear)\b[^\n]{0,40}[,:]\s*$)", re.MULTILINE)
_TURN = re.compile(r"^(?:\[?[\d:.]++\]? )?([A-Z][\w .'’-]{0,29}): ", re.MULTILINE)
_DECISION = re.compile(
    r"\b(?:we(?:['’]ll| will| shall| have| are going to)? (?:decided?|agreed?|found|propose|"
    r"conclude|recommend|show)|we will|must|should|(?:was|were) (?:agreed|decided|resolved))\b"
)
_LETTER_HEAD_CHARS = 400
_MIN_REPEATED_TURNS = 6


def find_key_sections(document: Document) -> list[range]:
    """Find the ranges of sentences in `document` with findings or decisions. News has few."""
    sections = find_sections(_KEY_HEADING, document)
    if is_correspondence(document.text):
        sentences = normalize_sentences(document)
        sections += (
            range(index, index + 1)
            for index, words in enumerate(sentences)
            if _DECISION.search(words)
        )
    return sections


def normalize_sentences(document: Document) -> Iterator[str]:
    """Yield each sentence of `document` in lowercase, with single spaces."""
    return (
        " ".join(document.get_text(sentence).lower().split()) for sentence in document.sentences
    )


def find_sections(title: re.Pattern[str], document: Document) -> list[range]:
    """Find the sentences of `document` from each heading that matches `title` to the next one."""
    text, sentences = document.text, document.sentences
    headings = [
        (index, match[1])
        for index, sentence in enumerate(sentences)
        if text[sentence.end - 1] not in ".!?"
        and (match := _HEADING.fullmatch(text, sentence.start, sentence.end))
    ]
    return [
        range(index + 1, stop)
        for (index, words), (stop, _) in pairwise([*headings, (len(sentences), "")])
        if index + 1 < stop and title.fullmatch(words)
    ]


def is_correspondence(text: str) -> bool:
    """Whether `text` is a letter or a long dialogue."""
    speakers = _TURN.findall(text)
    greeting = _GREETING.search(text, 0, _LETTER_HEAD_CHARS)
    return bool(greeting) or len(speakers) - len(set(speakers)) >= _MIN_REPEATED_TURNS
