"""What an actor does with a work unit: read it, process it, and write its part file."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import ray

from ray_jobs.execution.crash_tracking import CrashTracker, UnitAttempt
from summarizer.corpus.fields import Fields
from summarizer.corpus.formats.rows import UnreadableFileError
from summarizer.corpus.passthrough import PassthroughSchema
from summarizer.corpus.plan import WorkUnit
from summarizer.corpus.reader import Record, RecordReader
from summarizer.corpus.rejects import BatchResult, RowCounts, process_records
from summarizer.io import s3
from summarizer.output.lease import WriterLease
from summarizer.output.part_files import PartFiles
from summarizer.stages.protocol import Stage


@dataclass(frozen=True, slots=True)
class UnitResult:
    """What the driver learns about a processed work unit.

    Args:
        size: The work unit's size, for the progress bar.
        counts: Its row counts.
        rows: Its output rows, unless they were written to a part file.
        read_error: Why one of its files could not be read. The work unit then stays pending.
        node_address: The IP address of the worker's node.
    """

    size: int
    counts: RowCounts = field(default_factory=RowCounts)
    rows: list[dict[str, Any]] = field(default_factory=list)
    read_error: UnreadableFileError | None = None
    node_address: str = field(default_factory=ray.util.get_node_ip_address)


@dataclass(frozen=True, slots=True)
class PartDestination:
    """The `part_files` that workers write under `lease`, with the columns of `schema`."""

    part_files: PartFiles
    schema: pa.Schema
    lease: WriterLease


@dataclass(frozen=True, slots=True)
class _TrackedStage:
    stage: Stage
    attempt: UnitAttempt

    def process_batch(self, records: list[Record]) -> BatchResult:
        self.attempt.start_batch(records)
        return self.stage.process_batch(records)


@dataclass(kw_only=True)
class StageWorker:
    """The `ActorPool` worker that runs a stage over work units.

    Args:
        stage: A stage on which the driver has called `load`.
        fields: The fields to read.
        passthrough: The schema of the kept fields.
        destination: Where to write the rows. With None, they are returned to the driver.
        crash_tracker: The job's tracker.
    """

    stage: Stage
    fields: Fields
    passthrough: PassthroughSchema
    destination: PartDestination | None
    crash_tracker: CrashTracker

    def setup(self) -> None:
        s3.extend_retry_timeout()
        self._reader = RecordReader(self.fields)
        self._is_stage_set_up = False

    def process_item(self, unit: WorkUnit) -> UnitResult:
        attempt = UnitAttempt(self.crash_tracker, unit.number)
        if not self._is_stage_set_up:  # Within an attempt, so that a crash in setup is counted.
            self.stage.setup()
            self._is_stage_set_up = True
        result = self._process_unit(unit, attempt)
        attempt.close()
        return result

    def _process_unit(self, unit: WorkUnit, attempt: UnitAttempt) -> UnitResult:
        try:
            records = list(map(self.passthrough.cast_record, self._reader.read_unit(unit.pieces)))
        except UnreadableFileError as error:
            return UnitResult(unit.size, read_error=error)
        result = process_records(records, _TrackedStage(self.stage, attempt))
        attempt.clear_batch()
        if (destination := self.destination) is None:
            return UnitResult(unit.size, result.counts, result.rows)
        destination.part_files.write_unit(
            unit.number, result, schema=destination.schema, lease=destination.lease
        )
        return UnitResult(unit.size, result.counts)
