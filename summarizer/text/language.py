"""Detects text that is not English.

Almost all English passes a test of its function words. Only the rest loads the language model.
"""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from summarizer.text.word_classes import parse_word_set

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_SAMPLE_COUNT, _SAMPLE_CHARS = 5, 240
# Not "a", "in", "is", "to", "of", "was", "for" or "had", which other languages use as much.
_ENGLISH_MARKERS = parse_word_set(
    "the and that with from this they their which would were have has been are it his she you "
    "what when there not but our your who said shall about"
)
_MIN_MARKER_SHARE = 0.08
# Names and a few rare words resemble any language, so a short text in Latin script is English.
_MIN_LATIN_WORDS = 8
_MIN_ODDS = 100
"""How many times more probable than English the best language must be."""
_WORD = re.compile(r"[^\W\d_]+")
_NON_LATIN_LETTER = re.compile(r"[^\W\d_\x00-\u036f\u1e00-\u1eff]")
# English; Nigerian Pidgin, which telegraphic English resembles; and code or numbers.
_ENGLISH_LABELS = ("en", "pcm", "zxx")


def is_english(text: str) -> bool:
    """Return False only if samples from all over `text` are clearly in another language."""
    sample = _sample_text(text).lower()
    words = _WORD.findall(sample)
    if 2 * len(_NON_LATIN_LETTER.findall(sample)) > sum(map(len, words)):
        return False
    marker_count = sum(map(_ENGLISH_MARKERS.__contains__, words))
    if len(words) < _MIN_LATIN_WORDS or marker_count >= _MIN_MARKER_SHARE * len(words):
        return True
    ranking = _load_identifier().rank(" ".join(words))
    language, probability = ranking[0]
    return language in _ENGLISH_LABELS or probability < _MIN_ODDS * dict(ranking)["en"]


def _sample_text(text: str) -> str:
    if len(text) <= _SAMPLE_COUNT * _SAMPLE_CHARS:
        return text
    step = len(text) // _SAMPLE_COUNT
    starts = range(0, step * _SAMPLE_COUNT, step)
    return " ".join(text[start : start + _SAMPLE_CHARS] for start in starts)


@cache
def _load_identifier() -> LanguageIdentifier:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
