"""Batch processing in which every record becomes one output row or one reject with its reason."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, Protocol, Self

from summarizer.batching import BATCH_SIZE
from summarizer.corpus.reader import Record
from summarizer.errors import InputError, JobError

_MAX_REASON_CHARS = 500
_PROBE_RECORD = Record(
    file="", row=0, text="The mill closed today.", reference="The mill closed.", query="mill"
)


@dataclass(slots=True)
class RowCounts:
    """Totals over processed rows.

    Attributes:
        success_count: the number of rows that have a result.
        reject_count: the number of rejected rows.
        first_error: the file, row and reason of the first reject, or "".
        counters: the sum of each `BatchResult.counters`.
    """

    success_count: int = 0
    reject_count: int = 0
    first_error: str = ""
    counters: Counter[str] = field(default_factory=Counter)

    @classmethod
    def from_results(
        cls, rows: Sized, rejects: list[dict[str, Any]], counters: Mapping[str, int]
    ) -> Self:
        """Count the output `rows` and the `rejects`, and copy `counters`."""
        first_error = describe_reject(rejects[0]) if rejects else ""
        return cls(len(rows), len(rejects), first_error, Counter(counters))

    @property
    def total_count(self) -> int:
        """The number of input rows."""
        return self.success_count + self.reject_count

    def add(self, other: RowCounts) -> None:
        """Add the totals of `other` in place."""
        self.success_count += other.success_count
        self.reject_count += other.reject_count
        self.first_error = self.first_error or other.first_error
        self.counters.update(other.counters)

    def format_summary(self, count_key: str, output_directory: str) -> str:
        """Format the line "3 `count_key` into `output_directory`, 0 rejected."."""
        hint = f" ({output_directory.rstrip('/')}/_rejects has the reasons)"
        return (
            f"{self.success_count:,} {count_key} into {output_directory}, "
            f"{self.reject_count:,} rejected{hint if self.reject_count else ''}."
        )


@dataclass(slots=True)
class BatchResult:
    """The result of processing some records.

    Attributes:
        rows: one output row for each record that has a result, in input order.
        rejects: the `id`, `source` and `reason` of each other record.
        counters: named statistics of the processor, which are summed over the job.
    """

    rows: list[dict[str, Any]] = field(default_factory=list)
    rejects: list[dict[str, Any]] = field(default_factory=list)
    counters: Counter[str] = field(default_factory=Counter)

    @property
    def counts(self) -> RowCounts:
        """The totals of this result."""
        return RowCounts.from_results(self.rows, self.rejects, self.counters)


class BatchProcessor(Protocol):
    """The part of a stage that `process_records` calls."""

    def process_batch(self, records: list[Record]) -> BatchResult:
        """Return one row for each of `records`, or raise InputError if any is unusable."""
        ...


def describe_reject(reject: dict[str, Any]) -> str:
    """Format the file, row and reason of `reject` for a message."""
    return f"{reject['source']['file']}, row {reject['source']['row']}: {reject['reason']}"


def process_records(records: list[Record], processor: BatchProcessor) -> BatchResult:
    """Run `processor` over `records` in batches, and add `id`, `source` and the kept fields.

    The records of a failed batch are retried one at a time, and those that fail again are rejected.

    Raises:
        JobError: if the processor raises it, or fails on a known-good record too.
    """
    result = BatchResult()
    for batch in batched(records, BATCH_SIZE):
        _process_batch(list(batch), processor, result)
    return result


def _process_batch(batch: list[Record], processor: BatchProcessor, result: BatchResult) -> None:
    try:
        for record in batch:
            if record.error:
                raise record.error
        batch_result = processor.process_batch(batch)
    except JobError:  # For example a lost GPU, which no row has caused.
        raise
    except Exception as error:
        if len(batch) == 1:
            reason = _explain_failure(error, processor)
            result.rejects.append({"id": batch[0].id, "source": batch[0].source, "reason": reason})
        else:
            for record in batch:
                _process_batch([record], processor, result)
    else:
        result.counters.update(batch_result.counters)
        for record, row in zip(batch, batch_result.rows, strict=True):
            result.rows.append({"id": record.id, **row, "source": record.source, **record.kept})


def _explain_failure(error: Exception, processor: BatchProcessor) -> str:
    """Return the reject reason for a record that raised `error` at batch size 1."""
    if isinstance(error, InputError):
        return str(error)
    cause = f"{type(error).__name__}: {error}"
    try:
        processor.process_batch([_PROBE_RECORD])
    except InputError:
        pass
    except Exception:
        raise JobError(f"A worker fails on every row, with {cause}") from error
    return f"Processing the row raised {cause[:_MAX_REASON_CHARS]}"


def check_rejects(
    counts: RowCounts, max_rejects: float, *, finished: bool, expected_row_count: int | None = None
) -> None:
    """Raise InputError if the reject rate of the whole job exceeds `max_rejects`.

    Bad rows cluster, so the rate so far is no estimate of the final rate. An unfinished job is
    stopped only if it would exceed the limit even if every remaining row succeeded.

    Args:
        counts: the totals so far, including those of earlier runs of the job.
        max_rejects: the highest allowed rate, from 0 to 1.
        finished: whether `counts` covers every row.
        expected_row_count: an upper bound on the job's row count, or None if there is none.
    """
    if not counts.reject_count:
        return
    if finished:
        row_count = counts.total_count
    elif expected_row_count is not None:
        row_count = max(expected_row_count, counts.total_count)
    else:
        return
    if counts.reject_count / row_count <= max_rejects:
        return
    if row_count == 1:
        raise InputError(counts.first_error)
    cause = f" First error: {counts.first_error}" if counts.first_error else ""
    raise InputError(
        f"Reject rate {counts.reject_count / counts.total_count:.3g} ({counts.reject_count:,} of "
        f"{counts.total_count:,} rows{'' if finished else ' so far'}) exceeds "
        f"--max-rejects={max_rejects:g}. Fix the input or increase --max-rejects.{cause}"
    )
