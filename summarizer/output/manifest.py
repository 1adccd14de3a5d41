"""The driver's side of an output directory: plan the job, acquire the lease, and commit."""

import logging
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from summarizer.corpus.discovery import MANIFEST_NAME, PART_FILE_PATTERN
from summarizer.corpus.fields import Fields
from summarizer.corpus.reader import check_fields
from summarizer.corpus.scanner import FileScanner
from summarizer.errors import InputError, JobError
from summarizer.io import storage
from summarizer.io.metadata import (
    FORMAT_VERSION,
    check_files_are_listed,
    check_same_settings,
    create_metadata,
    delete_listed_files,
    delete_temporary_files,
    find_changed_settings,
    list_managed_files,
    read_metadata,
    write_metadata,
)
from summarizer.io.storage import File
from summarizer.output.counters import partition_counters
from summarizer.output.lease import LEASE_NAME, LeaseLostError, WriterLease
from summarizer.output.part_files import SIDECAR_KINDS, PartFiles
from summarizer.output.status import RESTART_REMEDY, SUCCESS_NAME, JobStatus
from summarizer.output.stored_plan import PLAN_NAME_PATTERN, StoredPlan, get_plan_name

log = logging.getLogger(__name__)

_RESERVED_NAME_PATTERNS = (
    SUCCESS_NAME,
    LEASE_NAME,
    f"(?:_(?:{'|'.join(SIDECAR_KINDS)})/)?{PART_FILE_PATTERN.pattern}",
    r"_(?:keywords|kept)\.json",
    PLAN_NAME_PATTERN,
)
# The fingerprint keys that an upgrade changes while the command stays the same.
_RELEASE_KEYS = {"precision", "rules_version", "splitter"}


class JobOutput:
    """A job's output directory. It is not written to before `acquire_lease`.

    Args:
        directory: the resolved URI of the output directory.
        files: the input files. Those that the stored plan lacks are added to it.
        fields: the fields that the job reads.
        fingerprint: everything that determines the results, with `stage`, `format` and `limit`.
        overwrite: whether to replace a job that is in `directory`, instead of resuming it.
        scanner: reads the files that are too large for one work unit.
    """

    def __init__(
        self,
        directory: str,
        files: list[File],
        fields: Fields,
        fingerprint: dict[str, Any],
        *,
        overwrite: bool = False,
        scanner: FileScanner | None = None,
    ) -> None:
        self.directory, self._start_time = directory, datetime.now(UTC)
        self._saved_status = _open_directory(directory, files)
        if self._saved_status and not overwrite:
            _check_resumable(self._saved_status, files, fingerprint)
            self.status = self._saved_status
        else:
            manifest = {
                "id": secrets.token_hex(8),
                "fingerprint": fingerprint,
                "timings": [],
                "units_counted": 0,
            }
            part_files = PartFiles(directory, fingerprint["format"])
            self.status = JobStatus(manifest, part_files, StoredPlan(directory), set())
        plan, finished_units = self.status.plan, self.status.finished_units
        if not finished_units:
            check_fields(files, fields)

        self._unwritten_metadata: dict[str, dict[str, Any]] = {}
        limit = fingerprint["limit"]
        if revision := plan.build_revision(files, fields, limit, finished_units, scanner):
            self._unwritten_metadata[get_plan_name(plan.revision_count)] = revision
            plan.apply_revision(revision)
        self.units, self.pending_units = plan.units, self.status.pending_units
        self.counts = self.status.count_rows()
        self._initial_row_count = self.counts.total_count

    @property
    def is_up_to_date(self) -> bool:
        """Whether the job has succeeded, and its input is unchanged."""
        return not self._unwritten_metadata and self.status.succeeded

    @property
    def _is_resuming(self) -> bool:
        return self.status is self._saved_status

    def get_or_create_metadata(
        self, name: str, create: Callable[[], dict[str, Any]]
    ) -> dict[str, Any]:
        """Return the content of `_NAME.json`, which is fixed for the job even if its input grows.

        Args:
            name: `keywords` or `kept`.
            create: computes the content, if it is not stored. `acquire_lease` then writes it.
        """
        file_name = f"_{name}.json"
        if self._is_resuming and (content := read_metadata(f"{self.directory}/{file_name}")):
            return content
        return self._unwritten_metadata.setdefault(file_name, create())

    def acquire_lease(self) -> WriterLease:
        """Become the writer, delete an overwritten job, and store the manifest and the plan.

        Raises:
            LeaseLostError: if another run began a job here after this object was created.
        """
        manifest_uri, manifest = f"{self.directory}/{MANIFEST_NAME}", self.status.manifest
        stored_manifest = read_metadata(manifest_uri)
        if self._saved_status:
            saved_id = self._saved_status.manifest.get("id")
            is_unclaimed = (stored_manifest or {}).get("id") == saved_id
        else:
            is_unclaimed = stored_manifest is None and create_metadata(manifest_uri, manifest)
        if not is_unclaimed:
            raise LeaseLostError(self.directory)
        lease = WriterLease.acquire(self.directory, manifest["id"])
        if self._saved_status:
            self._clean_directory(self._saved_status)
            if not self.status.finished_units.issuperset(range(manifest["units_counted"])):
                manifest["units_counted"] = 0  # A deleted part file may get other counts.
        # A new manifest is written again too: without conditional puts, two runs can create one.
        lease.check_held()
        write_metadata(manifest_uri, manifest)
        for name, content in self._unwritten_metadata.items():
            if not create_metadata(f"{self.directory}/{name}", content, indent=None):
                raise LeaseLostError(self.directory)
        return lease

    def _clean_directory(self, saved_status: JobStatus) -> None:
        storage.delete_file(f"{self.directory}/{SUCCESS_NAME}")
        # The plan is read again, because the previous writer may have extended it.
        names = _list_job_files(saved_status.manifest, StoredPlan.read(self.directory))
        if not self._is_resuming:
            delete_listed_files(self.directory, names)
        delete_temporary_files(self.directory, [MANIFEST_NAME, *names, *self._unwritten_metadata])

    def commit(self, lease: WriterLease, files: list[File]) -> None:
        """Store the counts and the timing, and mark the job as succeeded.

        Args:
            lease: the lease that `acquire_lease` returned.
            files: the input files, listed again. A change during the run is refused.
        """
        manifest, unit_numbers = self.status.manifest, range(len(self.units))
        lease.check_held()
        self.status.plan.check_unchanged(files, unit_numbers)
        if not set(self.status.part_files.list_finished_units()).issuperset(unit_numbers):
            raise JobError(f"Part files were deleted from {self.directory} during the run.")
        if self.pending_units:
            timing = {
                "started": self._start_time.isoformat(timespec="seconds"),
                "seconds": round((datetime.now(UTC) - self._start_time).total_seconds(), 1),
                "rows": self.counts.total_count - self._initial_row_count,
            }
            manifest["timings"].append(timing)
        manifest["units_counted"] = len(self.units)
        manifest["counts"] = {
            "input": self.counts.total_count,
            self.status.count_key: self.counts.success_count,
            "rejected": self.counts.reject_count,
        }
        for key, counts in partition_counters(self.counts.counters).items():
            manifest.pop(key, None)
            if counts:
                manifest[key] = counts
        lease.check_held()
        write_metadata(f"{self.directory}/{MANIFEST_NAME}", manifest)
        storage.write_atomic(f"{self.directory}/{SUCCESS_NAME}", b"")


def _open_directory(directory: str, files: list[File]) -> JobStatus | None:
    """Return the job in `directory`, if any, after checking that a job may write there."""
    for file in files:
        if file.uri.startswith(f"{directory}/"):
            raise InputError(f"{directory} holds the input {file.uri}. Write to another directory.")
    if storage.is_file(directory):
        raise InputError(f"{directory} is a file. Specify an output directory.")
    # Listed before the plan is read, because a concurrent run writes its plan before its results.
    present_names = list_managed_files(directory, _RESERVED_NAME_PATTERNS)
    status = JobStatus.read(directory)
    listed_names = [LEASE_NAME, *_list_job_files(status.manifest, status.plan)] if status else []
    check_files_are_listed(directory, present_names, listed_names)
    return status


def _list_job_files(manifest: dict[str, Any], plan: StoredPlan) -> list[str]:
    """Return the names that `manifest` and `plan` account for, in a safe order for deletion.

    The plan files are last, newest first, so that an interrupted deletion leaves every remaining
    file listed.
    """
    fingerprint = manifest["fingerprint"]
    part_files = PartFiles(plan.directory, fingerprint["format"])
    names = [SUCCESS_NAME]
    for unit in plan.units:
        names += part_files.get_file_names(unit.number)
    if fingerprint["stage"] == "prepare":
        names.append("_keywords.json")
    if fingerprint.get("keep"):
        names.append("_kept.json")
    return [*names, *map(get_plan_name, reversed(range(plan.revision_count)))]


def _check_resumable(status: JobStatus, files: list[File], fingerprint: dict[str, Any]) -> None:
    """Refuse to add results of `fingerprint` to the job `status`, unless they are comparable."""
    directory, saved = status.plan.directory, status.manifest["fingerprint"]
    changed_keys = find_changed_settings(saved=saved, current=fingerprint)
    has_other_rules = "rules_version" in changed_keys and "stage" not in changed_keys
    if status.format_version == FORMAT_VERSION and not has_other_rules:
        check_same_settings(directory, saved=saved, current=fingerprint)
    elif (
        # A training run that prepared its own data can resume only on that same data.
        status.stage == "prepare"
        and _RELEASE_KEYS.issuperset(changed_keys)
        and set(files) == set(status.plan.files.values())
        and status.succeeded
    ):
        log.info("Another factsum release prepared %s. It is used unchanged.", directory)
    else:
        raise InputError(
            f"{directory} holds a job that another factsum release began. This release gives "
            f"other results, and does not mix the two. {RESTART_REMEDY}"
        )
