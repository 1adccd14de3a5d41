"""Aggregate a job's sampled rows into the histograms, scores and articles of its report."""

import random
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from summarizer.display.highlighting import HighlightedSummary
from summarizer.errors import InputError
from summarizer.evaluation.metrics import build_report, compute_metrics
from summarizer.labels.prepared import split_reference_lines
from summarizer.models.registry import ModelConfig
from summarizer.report.sample import SampledRow
from summarizer.text.document import Splitter

_MAX_DISPLAYED_ARTICLES = 200
_MAX_DISPLAYED_CHARS = 1_000_000
_BIN_COUNT = 10


class HistogramBin(NamedTuple):
    """A bin's `label`, and the `share` of all values that fall in it, from 0 to 1."""

    label: str
    share: float


@dataclass(frozen=True, slots=True)
class DisplayedArticle:
    """An output row's `id`, its input `file` and `row` index, and its `highlighted` summary."""

    id: str
    file: str
    row: int
    highlighted: HighlightedSummary


class SampleStatistics:
    """Accumulates what the report needs from each sampled row, without retaining long sources.

    Attributes:
        word_counts: The length of each summary, in words.
        unavailable_files: The input file of each row whose source could not be read again.
    """

    def __init__(self) -> None:
        self.word_counts: list[int] = []
        self.unavailable_files: list[str] = []
        self._relative_positions: list[float] = []
        self._metrics: list[NDArray[np.float64]] = []
        self._articles: list[DisplayedArticle] = []

    @cached_property
    def _splitter(self) -> Splitter:
        return ModelConfig.from_name_or_path("lead").create_splitter_factory().create(None)

    def add_row(self, row: SampledRow) -> None:
        """Add `row` to the statistics. It is scored if it has a source and a reference."""
        summary = row.summary
        self.word_counts.append(len(summary.text.split()))
        units = [asdict(unit) for unit in summary.units]
        highlighted = HighlightedSummary.from_units(summary.text, units, summary.source)
        self._articles.append(DisplayedArticle(row.id, row.file, row.row, highlighted))
        if not summary.source:
            self.unavailable_files.append(row.file)
            return
        spans = (span for unit in summary.units for span in unit.spans)
        self._relative_positions += (span.start / len(summary.source) for span in spans)
        try:
            reference = "\n".join(split_reference_lines(row.reference))
        except InputError:  # The row has no usable reference.
            return
        if reference and row.text is not None:
            document = self._splitter.split(row.text)
            self._metrics.append(compute_metrics(document, reference, [summary]))

    def build_rouge_report(self) -> dict[str, Any] | None:
        """Return the evaluation report for the rows with a reference, or None if there are none."""
        return build_report(["Summaries"], np.array(self._metrics)) if self._metrics else None

    def build_length_histogram(self) -> list[HistogramBin]:
        """Bin the summary lengths. The bin width is a multiple of 5; the last bin is open-ended."""
        if not self.word_counts:
            return []
        width = 5 * max(int(np.ceil(np.percentile(self.word_counts, 98) / _BIN_COUNT / 5)), 1)
        bin_indices = np.minimum(np.array(self.word_counts) // width, _BIN_COUNT)
        shares = np.bincount(bin_indices) / len(self.word_counts)
        labels = [f"{index * width}–{(index + 1) * width - 1}" for index in range(_BIN_COUNT)]
        labels.append(f"{_BIN_COUNT * width}+")
        return [HistogramBin(labels[index], share) for index, share in enumerate(shares.tolist())]

    def build_position_histogram(self) -> list[HistogramBin]:
        """Bin the start offsets of all spans, each as a fraction of its source's length."""
        if not self._relative_positions:
            return []
        counts, _ = np.histogram(self._relative_positions, _BIN_COUNT, (0, 1))
        width = 100 // _BIN_COUNT
        return [
            HistogramBin(f"{index * width}–{(index + 1) * width}%", share)
            for index, share in enumerate((counts / len(self._relative_positions)).tolist())
        ]

    def select_displayed_articles(self) -> list[DisplayedArticle]:
        """Return a seeded sample of the articles, in job order, bounded in count and in size."""
        count = min(len(self._articles), _MAX_DISPLAYED_ARTICLES)
        selected_indices, char_count = [], 0
        for index in random.Random(0).sample(range(len(self._articles)), count):
            if char_count >= _MAX_DISPLAYED_CHARS:
                break
            selected_indices.append(index)
            char_count += self._articles[index].highlighted.char_count
        return [self._articles[index] for index in sorted(selected_indices)]
