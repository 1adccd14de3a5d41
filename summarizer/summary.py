"""A summary, and the limit that a caller may set on its length."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from summarizer.text.word_count import count_words
from summarizer.token_counter import TokenCounter

OVER_BUDGET = "over_budget"
"""The flag of a summary that exceeds its length limit, because no main statement fits it."""
_MIN_FILL_PERCENT = 90
NOT_ENGLISH = "not_english"
"""The flag of a summary whose source is not English. It has only whole, unchanged sentences."""


@dataclass(frozen=True, slots=True)
class Span:
    """The code points `source[start:end]` of the text as it was given."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class GroupSpan(Span):
    """A span in a summary of several texts. It counts in the text at `document_index`."""

    document_index: int


@dataclass(frozen=True, slots=True)
class Unit:
    """A part of a summary, with the model's `score` for it.

    An extracted unit has one span, and its `text` is the source at that span. The `spans` of a
    rewritten unit are the sentences that it was written from.
    """

    text: str
    score: float
    spans: list[Span]


@dataclass(frozen=True, slots=True)
class ScoredFact:
    """The fact at `source[start:end]`, in the sentence at `sentence_index`.

    Its `score` is the model's probability that it belongs in a summary.
    """

    start: int
    end: int
    sentence_index: int
    score: float


@dataclass(frozen=True, slots=True)
class Summary:
    """A summary's rendered `text`, one sentence a line, and the `units` that it was made from.

    Attributes:
        guard: for `fusion`, the counts of its `sentences`, of those that the guard `replaced`,
            and of each cause.
        source: the text that the spans count in.
        flags: conditions that a consumer may want to filter on. It is empty as a rule.
        scores: every fact of the source, if the option `scores` was set.
        is_source_extracted: whether `source` was extracted from a format such as HTML or PDF.
    """

    text: str
    units: list[Unit]
    guard: dict[str, int] = field(default_factory=dict, repr=False)
    source: str = field(default="", repr=False, compare=False)
    flags: list[str] = field(default_factory=list)
    scores: list[ScoredFact] = field(default_factory=list, repr=False)
    is_source_extracted: bool = field(default=False, repr=False, compare=False)

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        """Read an output `row`. Formats 1 and 2 have no `flags` or `source_text`."""
        units = [
            Unit(unit["text"], unit["score"], [Span(**span) for span in unit["spans"]])
            for unit in row["units"]
        ]
        source = row.get("source_text") or ""
        flags = row.get("flags") or []
        return cls(
            row["summary"], units, source=source, flags=flags, is_source_extracted=bool(source)
        )

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        from summarizer.display.highlighting import HighlightedSummary
        from summarizer.display.html import render_notebook_html

        units = [asdict(unit) for unit in self.units]
        return render_notebook_html(HighlightedSummary.from_units(self.text, units, self.source))


@dataclass(frozen=True, slots=True, kw_only=True)
class LengthLimit:
    """A maximum of `facts`, `words` or `tokens`. With none, the model chooses the length.

    Attributes:
        token_counter: counts `tokens`.
        is_default: whether the limit follows from the document's length, and not from an option.
            Such a limit need not be filled.
    """

    facts: int | None = None
    words: int | None = None
    tokens: int | None = None
    token_counter: TokenCounter | None = None
    is_default: bool = False

    @property
    def max_length(self) -> int | None:
        """The maximum of `measure_length`."""
        return self.words if self.tokens is None else self.tokens

    @property
    def is_capped(self) -> bool:
        return self.facts is not None or self.max_length is not None

    def measure_length(self, text: str) -> int:
        """Count the tokens of `text` under a limit on tokens, and otherwise its words."""
        return self.token_counter.count_tokens(text) if self.token_counter else count_words(text)

    def allows_size(self, length: int, unit_count: int) -> bool:
        """Whether a summary of that `length` and `unit_count` is within the limit."""
        max_length = self.max_length
        return unit_count <= (self.facts or unit_count) and (
            max_length is None or length <= max_length
        )

    def allows_text(self, text: str, unit_count: int) -> bool:
        """Whether the rendered summary `text`, with `unit_count` units, is within the limit."""
        return self.allows_size(self.measure_length(text), unit_count)

    def is_filled(self, length: int, unit_count: int) -> bool:
        """Whether a summary of that `length` and `unit_count` uses 90% to 100% of the limit."""
        return (
            self.allows_size(length, unit_count)
            and 100 * length >= _MIN_FILL_PERCENT * (self.max_length or 0)
            and 100 * unit_count >= _MIN_FILL_PERCENT * (self.facts or 0)
        )
