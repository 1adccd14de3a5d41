"""`--dry-run`: what a job would read, and an estimate of its cost. Ray is not started."""

import time

from tqdm import tqdm

from ray_jobs.execution.job_input import JobInput
from ray_jobs.terminal import escape_line
from summarizer.batching import BATCH_SIZE
from summarizer.corpus.fields import Fields
from summarizer.corpus.plan import WorkUnit
from summarizer.corpus.reader import Record, RecordReader
from summarizer.corpus.rejects import process_records
from summarizer.stages.protocol import Stage

_MAX_FILES_LISTED = 20
_MAX_TIMED_CHARS = 150_000
_WARMUP_ROW_COUNT = 2


def describe_work(
    stage: Stage, job_input: JobInput, units: list[WorkUnit], pending_units: list[WorkUnit]
) -> str:
    """List the files of `job_input`, count its `units`, and time `stage` on `pending_units`."""
    files = job_input.files
    lines = [
        f"{escape_line(file.uri)}  {_format_bytes(file.size)}" for file in files[:_MAX_FILES_LISTED]
    ]
    if len(files) > _MAX_FILES_LISTED:
        lines.append(f"and {len(files) - _MAX_FILES_LISTED:,} more")
    lines.append(
        f"{len(files):,} files of {_format_bytes(sum(file.size for file in files))} in "
        f"{len(units):,} work units, of which {len(pending_units):,} are left to do."
    )
    if pending_units:
        lines.append(_estimate_cost(stage, job_input.fields, pending_units))
    return "\n".join(lines)


def _estimate_cost(stage: Stage, fields: Fields, units: list[WorkUnit]) -> str:
    """Time a sample of the largest work unit on one core, and extrapolate by size."""
    stage.load()
    stage.setup()
    largest_unit = max(units, key=lambda unit: unit.size)
    records = RecordReader(fields).read_unit(largest_unit.pieces)
    sample_size = max(min(BATCH_SIZE, len(records) * _MAX_TIMED_CHARS // _count_chars(records)), 1)
    sample = records[:: max(len(records) // sample_size, 1)][:sample_size]
    process_records(sample[:_WARMUP_ROW_COUNT], stage)
    start_time = time.perf_counter()
    process_records(sample, stage)
    unit_seconds = (time.perf_counter() - start_time) * _count_chars(records) / _count_chars(sample)
    scale = sum(unit.size for unit in units) / max(largest_unit.size, 1)
    core_hours = float(f"{unit_seconds * scale / 3600:.2g}")
    return (
        f"About {len(records) * scale:,.0f} rows and {core_hours:,g} core-hours, estimated from "
        f"{len(sample)} rows on this machine."
    )


def _count_chars(records: list[Record]) -> int:
    return sum(len(str(record.text)) for record in records) or 1


def _format_bytes(size: int) -> str:
    return tqdm.format_sizeof(size, "B")
