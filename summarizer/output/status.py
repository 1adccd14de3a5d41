"""The progress of the job in an output directory. This module only reads."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from summarizer.corpus.discovery import MANIFEST_NAME
from summarizer.corpus.plan import WorkUnit
from summarizer.corpus.rejects import RowCounts
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.metadata import FORMAT_VERSION, read_versioned_metadata
from summarizer.output.counters import COUNTER_KEYS, format_flag_counts, format_guard_rate
from summarizer.output.part_files import PartFiles
from summarizer.output.stored_plan import StoredPlan

SUCCESS_NAME = "_SUCCESS"
RESTART_REMEDY = "Run the command with --overwrite to start again, or write to a new directory."
_COUNT_KEY_BY_STAGE = {"summarize": "summarized", "prepare": "prepared"}
_MAX_CONCURRENT_READS = 16


@dataclass(frozen=True, slots=True)
class JobStatus:
    """A job's `manifest`, `part_files` and `plan`, and the numbers of its `finished_units`."""

    manifest: dict[str, Any]
    part_files: PartFiles
    plan: StoredPlan
    finished_units: set[int]
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, directory: str) -> JobStatus | None:
        """Return the status of the job in `directory`, or None if it has no manifest."""
        manifest, format_version = read_versioned_metadata(f"{directory}/{MANIFEST_NAME}")
        if manifest is None:
            return None
        fingerprint = manifest.get("fingerprint")
        if not isinstance(fingerprint, dict) or fingerprint.get("stage") not in _COUNT_KEY_BY_STAGE:
            raise InputError(
                f"{directory}/{MANIFEST_NAME} does not describe a job. Restore it, or use another "
                "directory."
            )
        part_files, plan = PartFiles(directory, fingerprint["format"]), StoredPlan.read(directory)
        finished_units = set(part_files.list_finished_units()).intersection(range(len(plan.units)))
        return cls(manifest, part_files, plan, finished_units, format_version)

    @property
    def stage(self) -> str:
        """The command that runs the job."""
        return self.manifest["fingerprint"]["stage"]

    @property
    def count_key(self) -> str:
        """The key of the success count in the manifest's `counts`."""
        return _COUNT_KEY_BY_STAGE[self.stage]

    @property
    def pending_units(self) -> list[WorkUnit]:
        """The planned work units that have no part file."""
        return [unit for unit in self.plan.units if unit.number not in self.finished_units]

    @property
    def succeeded(self) -> bool:
        """Whether every work unit is finished and the job was committed."""
        success_uri = f"{self.part_files.directory}/{SUCCESS_NAME}"
        return not self.pending_units and storage.stat_file(success_uri) is not None

    def count_rows(self) -> RowCounts:
        """Count the finished work units: from the manifest where possible, else from files."""
        counted_units, counts = set(range(self.manifest["units_counted"])), RowCounts()
        if counted_units and counted_units <= self.finished_units:
            stored_counts = self.manifest["counts"]
            counts = RowCounts(stored_counts[self.count_key], stored_counts["rejected"])
            for key in COUNTER_KEYS:
                counts.counters.update(self.manifest.get(key, {}))
        else:
            counted_units = set()
        uncounted_units = sorted(self.finished_units - counted_units)
        with ThreadPoolExecutor(_MAX_CONCURRENT_READS) as pool:
            for unit_counts in pool.map(self.part_files.count_rows, uncounted_units):
                counts.add(unit_counts)
        return counts

    def describe_remedy(self) -> str:
        """Return how to complete the job, if it is unfinished."""
        if self.format_version < FORMAT_VERSION:
            return f"An earlier release began it, and this one cannot resume it. {RESTART_REMEDY}"
        return f"If it is not running, repeat its `factsum {self.stage}` command to resume it."


def read_status(directory: str, stage: str | None = None) -> JobStatus:
    """Return the status of the job in `directory`, which must be of `stage` if that is given."""
    directory = storage.resolve_uri(directory)
    stages = [stage] if stage else list(_COUNT_KEY_BY_STAGE)
    status = JobStatus.read(directory)
    if status is None or status.stage not in stages:
        commands = " or ".join(f"`factsum {name}`" for name in stages)
        raise InputError(f"{directory} is not the output of {commands}. Run that first.")
    return status


def read_finished_status(directory: str, stage: str) -> JobStatus:
    """Return the status of the job of `stage` in `directory`, which must have succeeded."""
    status = read_status(directory, stage)
    if not status.succeeded:
        raise InputError(f"{directory} is unfinished. {status.describe_remedy()}")
    return status


def open_finished_job(directory: str, stage: str) -> tuple[PartFiles, dict[str, Any]]:
    """Return the part files and the manifest of the succeeded job of `stage` in `directory`."""
    status = read_finished_status(directory, stage)
    return status.part_files, status.manifest


def format_counts(counts: RowCounts, count_key: str, directory: str) -> str:
    """Return a job's closing lines, from its `counts`, its `count_key` and its `directory`."""
    totals = f"{counts.format_summary(count_key, directory)} {format_flag_counts(counts.counters)}"
    lines = [totals.rstrip(), format_guard_rate(counts.counters)]
    return "\n".join(filter(None, lines))


def describe_status(directory: str) -> str:
    """Return what `factsum status` prints about the job in `directory`."""
    status = read_status(directory)
    succeeded = status.succeeded
    lines = [
        f"{directory}: `factsum {status.stage}` is {'finished' if succeeded else 'unfinished'}.",
        f"{len(status.finished_units):,} of {len(status.plan.units):,} work units are done, "
        f"from {len(status.plan.files):,} files.",
        format_counts(status.count_rows(), status.count_key, directory),
    ]
    if not succeeded:
        lines.append(status.describe_remedy())
    return "\n".join(lines)
