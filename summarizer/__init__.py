"""Short summaries of English text, with character offsets into the source for every line."""

from __future__ import annotations

from typing import TYPE_CHECKING

from summarizer.errors import InputError
from summarizer.summary import GroupSpan, ScoredFact, Span, Summary, Unit
from summarizer.text.document import Fact, Sentence

if TYPE_CHECKING:
    from summarizer.api import Summarizer

__all__ = [
    "Fact",
    "GroupSpan",
    "InputError",
    "ScoredFact",
    "Sentence",
    "Span",
    "Summarizer",
    "Summary",
    "Unit",
]


def __getattr__(name: str) -> type[Summarizer]:
    # Imported on first use, so that `factsum --help` loads no model code.
    if name != "Summarizer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from summarizer.api import Summarizer

    return Summarizer
