"""SubRip and WebVTT subtitles, through webvtt-py."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import webvtt

from summarizer.conversion.builder import ParsedBlock, build_extracted_text
from summarizer.text.formatting import TERMINAL_PUNCTUATION
from summarizer.text.structured_text import BlockKind, StructuredText

_VOICE_TAG = re.compile(r"<v(?:\.[\w.-]+)?\s+([^>]{1,80})>")
_SPEAKER_CHANGE = re.compile(r"(?:>>+|[-–—](?!\d))\s*")
_SPEAKER_LABEL = re.compile(r"([A-Z][\w.'’-]*(?: [A-Z\d][\w.'’-]*){0,3}):\s+")
_SOUND = re.compile(r"\[[^\[\]]{1,60}\]|\([A-Z ]{3,40}\)|^\([^()]{1,60}\)$|^[♪♫].*")
_PARAGRAPH_PAUSE_MILLISECONDS = 2000


class _Line(NamedTuple):
    text: str
    speaker: str | None
    """The name of a new speaker, "" if it is not known, or None if the speaker does not change."""
    follows_pause: bool


def convert_srt(text: str) -> StructuredText:
    """Convert the SubRip `text` to paragraphs and speaker turns."""
    return build_extracted_text(_join_lines(webvtt.from_string(text, format="srt")))


def convert_vtt(text: str) -> StructuredText:
    """Convert the WebVTT `text` to paragraphs and speaker turns."""
    return build_extracted_text(_join_lines(webvtt.from_string(text, format="vtt")))


def _read_lines(captions: webvtt.WebVTT) -> Iterator[_Line]:
    previous_text, previous_end = "", 0
    for caption in captions.captions:
        pause = caption.start_in_milliseconds - previous_end
        follows_pause = pause >= _PARAGRAPH_PAUSE_MILLISECONDS
        previous_end = caption.end_in_milliseconds
        for raw_line, text in zip(caption.lines, caption.text.split("\n"), strict=False):
            voice = _VOICE_TAG.search(raw_line)
            text, speaker = text.strip(), voice[1].strip() if voice else None
            if change := _SPEAKER_CHANGE.match(text):
                text, speaker = text[change.end() :], speaker or ""
            text = _SOUND.sub("", text).strip()
            if not voice and (label := _SPEAKER_LABEL.match(text)):
                text, speaker = text[label.end() :], label[1]
            # Rolling captions repeat the last line of the previous cue.
            if text and (text != previous_text or speaker or follows_pause):
                yield _Line(text, speaker, follows_pause)
                previous_text, follows_pause = text, False


def _join_lines(captions: webvtt.WebVTT) -> Iterator[ParsedBlock]:
    """Join the lines of `captions` across cues, since a cue may end in mid-sentence."""
    parts: list[str] = []
    speaker = ""
    for line in _read_lines(captions):
        is_new_speaker = line.speaker is not None and (line.speaker != speaker or not speaker)
        if parts and (
            is_new_speaker or (line.follows_pause and parts[-1][-1] in TERMINAL_PUNCTUATION)
        ):
            yield _create_block(parts, speaker)
            parts = []
        speaker = speaker if line.speaker is None else line.speaker
        parts.append(line.text)
    yield _create_block(parts, speaker)


def _create_block(parts: list[str], speaker: str) -> ParsedBlock:
    kind = BlockKind.TURN if speaker else BlockKind.PARAGRAPH
    return ParsedBlock(kind, " ".join(parts), speaker=speaker)
