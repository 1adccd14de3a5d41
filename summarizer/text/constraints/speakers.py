"""Speaker turns in transcripts and chats."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise

from summarizer.text.document import Document
from summarizer.text.markup import mask_html
from summarizer.text.segmentation.speaker_labels import SpeakerLabel, find_speaker_labels
from summarizer.text.structured_text import BlockKind
from summarizer.text.tags import Animacy, Entity, PartOfSpeech, TokenTags

_FIRST_LINE = re.compile(r"\s*+([^\n]{0,300})")
_SPEECH = re.compile(r"[.!?…](?:\s|\W*+\Z)|(?<!\S)[a-z]++ [a-z]++ |\A[a-z' ]++\Z|\bI\b")
_CONVERSATION = re.compile(r"\?|\b(?:[Ii]|[Yy]ou|[Ww]e)\b")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_MAX_PREAMBLE_LINES = 2
_MIN_EMBEDDED_TURNS = 4


@dataclass(frozen=True, slots=True)
class Turn:
    """A turn whose `label` ("Ann:") is printed before its lines. Its words begin at `start`."""

    label: str
    start: int


def find_turns(document: Document) -> list[Turn | None]:
    """Find the turn that each sentence of `document` belongs to, if any.

    A label is the speaker's name as written and a colon, without a timestamp or a role.
    """
    blocks = document.block_sentences
    if any(block.kind is BlockKind.TURN for block, _ in blocks):
        return [
            Turn(f"{block.speaker}:", block.start + len(f"{block.speaker}: "))
            if block.speaker
            else None
            for block, sentences in blocks
            for _ in sentences
        ]
    text = mask_html(document.text)
    labels = find_speaker_labels(text)
    if not labels or not _is_dialogue(document, text, labels):
        return [None] * len(document.sentences)
    turns = [None, *(Turn(f"{label.name}:", label.end) for label in labels)]
    starts = [label.start for label in labels]
    end = _find_dialogue_end(text, labels)
    return [
        turns[bisect_right(starts, sentence.start)] if sentence.start < end else None
        for sentence in document.sentences
    ]


def _has_preamble(text: str, labels: list[SpeakerLabel]) -> bool:
    lines = text[: labels[0].start].splitlines()
    return sum(bool(line.strip()) for line in lines) > _MAX_PREAMBLE_LINES


def _is_dialogue(document: Document, text: str, labels: list[SpeakerLabel]) -> bool:
    """Whether `labels` name speakers, unlike the prefixes of captions, headers and fields."""
    ends = [*(label.start for label in labels[1:]), len(text)]
    openings = [
        match[1].strip()
        for label, end in zip(labels, ends, strict=True)
        if (match := _FIRST_LINE.match(text, label.end, end))
    ]
    speech_ratio = sum(bool(_SPEECH.search(opening)) for opening in openings) / len(labels)
    conversation_count = sum(bool(_CONVERSATION.search(opening)) for opening in openings)
    # Consecutive labels of one speaker count once, so "Update:" three times is no alternation.
    counts = Counter(name for name, _ in groupby(label.name for label in labels))
    recurring_count = sum(count for count in counts.values() if count > 1)
    alternates = 2 * recurring_count >= counts.total()
    if len(counts) < 2:
        return False
    if _has_preamble(text, labels):
        is_conversation = 4 * conversation_count >= len(labels)
        return (
            alternates
            and recurring_count >= _MIN_EMBEDDED_TURNS
            and speech_ratio > 0.5
            and (is_conversation or _names_people(document, labels))
        )
    if alternates:
        return speech_ratio > 0.5 or _names_people(document, labels)
    # Without alternation, unlabelled paragraphs between the labels indicate an article.
    if any(
        _BLANK_LINE.search(text[label.end : following.start].strip())
        for label, following in pairwise(labels)
    ):
        return recurring_count >= _MIN_EMBEDDED_TURNS and 2 * conversation_count > len(labels)
    is_conversation = speech_ratio > 0.5 and 2 * conversation_count > len(labels)
    return is_conversation or (speech_ratio >= 0.5 and _names_people(document, labels))


def _names_people(document: Document, labels: list[SpeakerLabel]) -> bool:
    """Whether the tags of `document` show a person or a role in most of `labels`."""
    if (tags := document.tags) is None:
        return False
    offsets = [offset for label in labels for offset in (label.start, label.end)]
    ranges = document.tokens.find_indices(offsets).reshape(-1, 2).tolist()
    person_count = sum(
        any(_is_person(tags, index) for index in range(first, stop)) for first, stop in ranges
    )
    return 2 * person_count > len(labels)


def _is_person(tags: TokenTags, index: int) -> bool:
    """Whether token `index` is a role, or a name that is not known to be of anything else."""
    if tags.part_of_speech[index] == PartOfSpeech.PROPER_NOUN:
        return tags.entity[index] in (Entity.PERSON, Entity.NONE)
    return (
        tags.part_of_speech[index] == PartOfSpeech.NOUN and tags.animacy[index] == Animacy.ANIMATE
    )


def _find_dialogue_end(text: str, labels: list[SpeakerLabel]) -> int:
    """Find where the last turn ends: an article resumes after the exchange that it quotes."""
    paragraph_end = _BLANK_LINE.search(text, labels[-1].end + 2)
    return paragraph_end.start() if paragraph_end and _has_preamble(text, labels) else len(text)
