"""The writer lease: only the run that started last may write to an output directory.

A lock that refused a second run could not distinguish a live holder from a killed one. So a new
run always takes the lease, and every writer checks before each write that it still holds it.
"""

import secrets
from dataclasses import dataclass
from typing import Self

from summarizer.errors import JobError
from summarizer.io.metadata import read_metadata, write_metadata

LEASE_NAME = "_writer.json"


class LeaseLostError(JobError):
    """Another run has acquired the lease on `directory`."""

    def __init__(self, directory: str) -> None:
        super().__init__(directory)

    def __str__(self) -> str:
        return f"Another run has taken over {self.args[0]}, so this one has stopped."


@dataclass(frozen=True, slots=True)
class WriterLease:
    """One run's right to write to `directory`. It is picklable, so that workers can check it."""

    directory: str
    job_id: str
    """Shared by all runs that resume one job. `--overwrite` generates a new one."""
    token: str
    """Unique to this run."""

    @classmethod
    def acquire(cls, directory: str, job_id: str) -> Self:
        """Take the lease on `directory` for the job `job_id`, from any current holder."""
        lease = cls(directory, job_id, secrets.token_hex(8))
        write_metadata(f"{directory}/{LEASE_NAME}", {"id": job_id, "token": lease.token})
        return lease

    def check_held(self) -> None:
        """Raise `JobError` unless this run still holds the lease."""
        if not (holder := self._read_holder()):
            raise JobError(f"{self.directory} was emptied, or is not shared with every node.")
        if holder.get("token") != self.token:
            raise LeaseLostError(self.directory)

    def is_job_overwritten(self) -> bool:
        """Return whether the directory now belongs to another job."""
        return self._read_holder().get("id") != self.job_id

    def _read_holder(self) -> dict[str, str]:
        return read_metadata(f"{self.directory}/{LEASE_NAME}") or {}
