"""Attributing worker crashes to input rows.

Ray retries a dead worker's work unit indefinitely and does not report why the worker died. So each
worker records its in-flight batch in the `CrashTracker`. If a retry finds an uncleared entry and
the previous node is alive, that batch's crash count is incremented.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import ray

from ray_jobs.execution.cluster import get_driver_node_options, is_node_alive
from summarizer.corpus.reader import Record
from summarizer.errors import InputError, JobError

type BatchKey = tuple[tuple[str, int], ...]
"""The file and row index of each record in a batch."""

NO_BATCH: BatchKey = ()
"""The key while a worker sets up, reads or writes."""

_MAX_CRASHES_PER_BATCH = 2
# Above these limits in one work unit, the cause is unlikely to be in the rows.
_MAX_CRASHES_OUTSIDE_BATCHES = 10
_MAX_CRASHING_ROWS = 20


@dataclass(frozen=True, slots=True)
class InFlightBatch:
    """The tracker's entry for a work unit that is being processed.

    Args:
        node_id: the node of the worker.
        batch_key: the batch that the worker is processing.
        crash_counts: the work unit's crashes so far, by batch.
    """

    node_id: str
    batch_key: BatchKey
    crash_counts: Counter[BatchKey] = field(default_factory=Counter)


class _EntryStore:
    def __init__(self) -> None:
        self._entries: dict[int, InFlightBatch] = {}

    def replace_entry(self, unit_index: int, entry: InFlightBatch | None) -> InFlightBatch | None:
        previous = self._entries.pop(unit_index, None)
        if entry is not None:
            self._entries[unit_index] = entry
        return previous


class CrashTracker:
    """A picklable handle to an actor that holds each work unit's in-flight batch.

    Create it on the driver as a context manager, which kills the actor on exit.
    """

    def __init__(self) -> None:
        self._store: Any = ray.remote(_EntryStore).options(**get_driver_node_options()).remote()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        ray.kill(self._store)

    def replace_entry(self, unit_index: int, entry: InFlightBatch | None) -> InFlightBatch | None:
        """Store `entry` for work unit `unit_index` (None deletes), and return the previous one."""
        return ray.get(self._store.replace_entry.remote(unit_index, entry))


class UnitAttempt:
    """One worker's attempt at a work unit. An attempt that is never closed counts as a crash.

    Args:
        tracker: the job's tracker.
        unit_index: identifies the work unit within the job.

    Raises:
        JobError: if earlier attempts crashed too often for a few bad rows to be the cause.
    """

    def __init__(self, tracker: CrashTracker, unit_index: int) -> None:
        self._tracker, self._unit_index = tracker, unit_index
        self._node_id = ray.get_runtime_context().get_node_id()
        self._crash_counts: Counter[BatchKey] = Counter()
        if previous := self._record_batch(NO_BATCH):
            self._crash_counts = previous.crash_counts
            if previous.node_id == self._node_id or is_node_alive(previous.node_id):
                self._crash_counts[previous.batch_key] += 1
            self._record_batch(NO_BATCH)
        self._check_crash_limits()

    def start_batch(self, records: list[Record]) -> None:
        """Record `records` as in flight.

        Raises:
            InputError: if this batch has reached the crash limit. The caller then retries its
                records at batch size 1, under the same limit.
        """
        batch_key = tuple((record.file, record.row) for record in records)
        if (crash_count := self._crash_counts[batch_key]) >= _MAX_CRASHES_PER_BATCH:
            raise InputError(
                f"The worker process crashed {crash_count} times on this row at batch size "
                f"{len(records)}."
            )
        self._record_batch(batch_key)

    def clear_batch(self) -> None:
        """Record that no batch is in flight, so that a later crash is attributed to no row."""
        self._record_batch(NO_BATCH)

    def close(self) -> None:
        """Record that the attempt ended without a crash."""
        self._tracker.replace_entry(self._unit_index, None)

    def _record_batch(self, batch_key: BatchKey) -> InFlightBatch | None:
        entry = InFlightBatch(self._node_id, batch_key, self._crash_counts)
        return self._tracker.replace_entry(self._unit_index, entry)

    def _check_crash_limits(self) -> None:
        crashing_row_count = sum(
            len(batch_key) == 1 and crash_count >= _MAX_CRASHES_PER_BATCH
            for batch_key, crash_count in self._crash_counts.items()
        )
        if (
            self._crash_counts[NO_BATCH] >= _MAX_CRASHES_OUTSIDE_BATCHES
            or crashing_row_count > _MAX_CRASHING_ROWS
        ):
            raise JobError(
                f"Workers crashed {self._crash_counts.total()} times on work unit "
                f"{self._unit_index}, too often for a few bad rows to be the cause. They may be "
                "out of memory: decrease --workers."
            )
