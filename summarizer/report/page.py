"""`factsum report`: one self-contained HTML page about the output of a job."""

import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader

from summarizer.display.html import ENVIRONMENT, TEMPLATE_LOADER
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.output.counters import format_guard_rate
from summarizer.output.status import JobStatus, read_status
from summarizer.report.sample import sample_job
from summarizer.report.statistics import SampleStatistics

_MAX_REJECT_FILES = 2000
_MAX_REJECT_REASONS = 20
_READER_THREAD_COUNT = 16
_REPORT_ENVIRONMENT = ENVIRONMENT.overlay(
    loader=ChoiceLoader([PackageLoader("summarizer.report"), TEMPLATE_LOADER])
)


def write_report(output_uri: str, page_uri: str, reference_field: str | None = None) -> None:
    """Write an HTML report on a `summarize` job, which may be unfinished.

    Args:
        output_uri: The job's output directory, local or on S3.
        page_uri: The file to write. Its name must end in `.html` or `.htm`.
        reference_field: The input field with the reference summaries, for ROUGE. By default the
            standard field names are tried, and ROUGE is omitted if none is present.

    Raises:
        InputError: If `page_uri` has another suffix, `output_uri` holds no `summarize` job, or no
            sampled row has `reference_field`.
    """
    if not page_uri.lower().endswith((".html", ".htm")):
        raise InputError(f"The report's file name must end in .html or .htm, but is {page_uri}.")
    status, statistics = read_status(output_uri, "summarize"), SampleStatistics()
    for sampled_row in sample_job(status, reference_field):
        statistics.add_row(sampled_row)
    counts = status.count_rows()
    html = _REPORT_ENVIRONMENT.get_template("page.html").render(
        status=status,
        counts=counts,
        guard_rate=format_guard_rate(counts.counters),
        rows_per_second=_compute_rows_per_second(status.manifest["timings"]),
        reject_reasons=_group_reject_reasons(status) if counts.reject_count else [],
        sample_size=len(statistics.word_counts),
        unavailable_files=statistics.unavailable_files,
        length_histogram=statistics.build_length_histogram(),
        position_histogram=statistics.build_position_histogram(),
        rouge=statistics.build_rouge_report(),
        articles=statistics.select_displayed_articles(),
    )
    storage.write_atomic(storage.resolve_uri(page_uri), html.encode(errors="replace"))


def _compute_rows_per_second(timings: list[dict[str, Any]]) -> float | None:
    """Return the throughput over all runs that recorded a row count, or None if none did."""
    timings = [timing for timing in timings if "rows" in timing]
    seconds = sum(timing["seconds"] for timing in timings)
    return sum(timing["rows"] for timing in timings) / seconds if seconds else None


def _group_reject_reasons(status: JobStatus) -> list[dict[str, Any]]:
    """Return one example reject for each of the most frequent reasons, with that reason's `share`.

    Reasons that differ only in their numbers are grouped together.
    """
    unit_numbers = status.part_files.find_units_with_rejects(status.finished_units)
    sample_size = min(len(unit_numbers), _MAX_REJECT_FILES)
    unit_numbers = sorted(random.Random(0).sample(unit_numbers, sample_size))
    reason_counts: Counter[str] = Counter()
    examples: dict[str, dict[str, Any]] = {}
    with ThreadPoolExecutor(_READER_THREAD_COUNT) as pool:
        for reject in chain.from_iterable(pool.map(status.part_files.read_rejects, unit_numbers)):
            reason = re.sub(r"\d[\d,]*", "0", reject["reason"])
            reason_counts[reason] += 1
            examples.setdefault(reason, reject)
    return [
        examples[reason] | {"share": count / reason_counts.total()}
        for reason, count in reason_counts.most_common(_MAX_REJECT_REASONS)
    ]
