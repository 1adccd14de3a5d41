"""ROUGE against references, with paired differences from lead baselines and their intervals."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from summarizer.display.highlighting import map_units_to_lines
from summarizer.labels.rouge import compute_rouge, tokenize_terms
from summarizer.models.lead import extract_lead, truncate_to_words
from summarizer.summary import LengthLimit, Summary
from summarizer.text.document import Document

METRICS = ("rouge1", "rouge2", "rougeLsum")
_RESAMPLE_COUNT = 2000
# Column indices in the array that compute_metrics returns.
_ROUGE, _EQUAL_LEAD_ROUGE = slice(0, 3), slice(3, 6)
_WORD_COUNT, _LINE_COUNT, _CUT_LINE_COUNT, _FUSED_LINE_COUNT = range(6, 10)
_BASELINE_LABELS = {"over_lead3": "Over Lead-3", "over_equal_lead": "Over a lead of equal length"}


def compute_metrics(
    document: Document, reference: str, summaries: Sequence[Summary]
) -> NDArray[np.float64]:
    """Score Lead-3 and each system's summary of one document.

    Args:
        document: The segmented source.
        reference: The reference summary, one sentence per line.
        summaries: One summary of `document` per system.

    Returns:
        An array of shape (1 + systems, 10), with Lead-3 in row 0. The columns are the three ROUGE
        F1 scores (0 to 100), the same for a lead with as many words (zero for Lead-3), and the
        counts of words, lines, lines that omit words of their source sentence, and lines with
        several spans.
    """
    rows: list[list[float]] = []
    for index, summary in enumerate((extract_lead(document, LengthLimit()), *summaries)):
        word_count, lines = len(summary.text.split()), summary.text.split("\n")
        cut_count = _count_cut_lines(document, summary)
        fused_count = sum(len(unit.spans) > 1 for unit in summary.units)
        rouge = compute_rouge(reference, summary.text)
        equal_lead_rouge = (
            compute_rouge(reference, truncate_to_words(document, word_count))
            if index > 0
            else (0, 0, 0)
        )
        scores = (100 * score for score in (*rouge, *equal_lead_rouge))
        rows.append([*scores, word_count, len(lines), cut_count, fused_count])
    return np.array(rows)


def _count_cut_lines(document: Document, summary: Summary) -> int:
    """Count the lines of `summary` that omit words of a sentence that they draw on.

    A dateline, a list marker and an initial "But" do not count, nor does a replaced pronoun.
    """
    lines = summary.text.split("\n")
    unit_terms: list[Counter[str]] = [Counter() for _ in lines]
    sentence_indices: list[set[int]] = [set() for _ in lines]
    source_starts = [document.to_source_span(s.start, s.end)[0] for s in document.sentences]
    line_indices = map_units_to_lines(summary.text, [unit.text for unit in summary.units])
    for line_index, unit in zip(line_indices, summary.units, strict=True):
        unit_terms[line_index].update(tokenize_terms(unit.text))
        sentence_indices[line_index].update(
            bisect_left(source_starts, span.end) - 1 for span in unit.spans
        )
    cut_count = 0
    for line, terms, indices in zip(lines, unit_terms, sentence_indices, strict=True):
        printed_terms = terms | Counter(tokenize_terms(line))
        cut_count += any(
            Counter(tokenize_terms(document.text[sentence.facts[0].start : sentence.end]))
            - printed_terms
            for sentence in map(document.sentences.__getitem__, indices)
        )
    return cut_count


def build_report(system_names: Sequence[str], metrics: NDArray[np.float64]) -> dict[str, Any]:
    """Aggregate per-document metrics into the report that `evaluate --json` prints.

    Args:
        system_names: The name of each system, excluding Lead-3.
        metrics: The stacked results of `compute_metrics`, of shape (documents, 1 + systems, 10).
    """
    lead3, *systems = metrics.swapaxes(0, 1)
    return {
        "documents": len(metrics),
        "lead3": _average_metrics(lead3),
        "systems": [
            {
                "name": name,
                **_average_metrics(system),
                "over_lead3": compute_paired_difference(system[:, _ROUGE] - lead3[:, _ROUGE]),
                "over_equal_lead": compute_paired_difference(
                    system[:, _ROUGE] - system[:, _EQUAL_LEAD_ROUGE]
                ),
            }
            for name, system in zip(system_names, systems, strict=True)
        ],
    }


def _average_metrics(metrics: NDArray[np.float64]) -> dict[str, float]:
    """Reduce one system's (documents, 10) metrics to means, and to percentages of its lines."""
    means = metrics[:, np.r_[_ROUGE, _WORD_COUNT]].mean(axis=0).round(2).tolist()
    line_counts = metrics[:, [_CUT_LINE_COUNT, _FUSED_LINE_COUNT]].sum(axis=0)
    percentages = (100 * line_counts / metrics[:, _LINE_COUNT].sum()).round(1).tolist()
    keys = (*METRICS, "words", "cut_lines", "fused_lines")
    return dict(zip(keys, (*means, *percentages), strict=True))


def bootstrap_confidence_interval(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    """Estimate the mean of each column of `samples`, with a seeded percentile bootstrap.

    Returns:
        An array of shape (3, columns): the mean, and the bounds of its 95% confidence interval.
    """
    rng, count = np.random.default_rng(0), len(samples)
    means = [samples[rng.integers(count, size=count)].mean(axis=0) for _ in range(_RESAMPLE_COUNT)]
    return np.vstack([samples.mean(axis=0), np.percentile(means, [2.5, 97.5], axis=0)])


def compute_paired_difference(differences: NDArray[np.float64]) -> dict[str, dict[str, float]]:
    """Return {metric: {"mean", "low", "high"}} for ROUGE `differences` of shape (documents, 3)."""
    intervals = bootstrap_confidence_interval(differences).T.round(2).tolist()
    return {
        metric: dict(zip(("mean", "low", "high"), interval, strict=True))
        for metric, interval in zip(METRICS, intervals, strict=True)
    }


def format_report(report: dict[str, Any], title: str = "All") -> str:
    """Format `report` as a text table headed `title`, followed by a table for each group."""
    heading = f"{title}: {report['documents']:,} documents"
    rows = [[heading, "ROUGE-1", "ROUGE-2", "ROUGE-L", "Words", "Cut lines", "Fused lines"]]
    for system in ({"name": "Lead-3"} | report["lead3"], *report["systems"]):
        scores = (f"{system[metric]:.2f}" for metric in METRICS)
        percentages = (f"{system[key]:.1f}%" for key in ("cut_lines", "fused_lines"))
        rows.append([system["name"], *scores, f"{system['words']:.1f}", *percentages])
        for key, label in _BASELINE_LABELS.items():
            if key in system:
                cells = (
                    "{mean:+.2f} [{low:+.2f}, {high:+.2f}]".format(**interval)
                    for interval in system[key].values()
                )
                rows.append([f"  {label}", *cells, "", "", ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
    groups = (format_report(group, name) for name, group in report.get("groups", {}).items())
    return "\n\n".join([table, *groups])
