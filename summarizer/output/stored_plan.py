"""A job's plan as stored: one file for the first input, and one more for each change to it.

A plan file is never rewritten, so a work unit's number is the same in every run of the job.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from summarizer.corpus.fields import Fields
from summarizer.corpus.plan import WorkUnit, plan_units
from summarizer.corpus.reader import FileSplit
from summarizer.corpus.scanner import FileScanner
from summarizer.errors import InputError
from summarizer.io.metadata import read_metadata
from summarizer.io.storage import File

PLAN_NAME_PATTERN = r"_plan(?:-\d+)?\.json"


def get_plan_name(revision_index: int) -> str:
    """Return the name of the plan file that holds revision `revision_index`."""
    return f"_plan-{revision_index}.json" if revision_index else "_plan.json"


@dataclass(slots=True)
class StoredPlan:
    """The input `files`, by URI, and the work `units` of the job in `directory`."""

    directory: str
    files: dict[str, File] = field(default_factory=dict)
    units: list[WorkUnit] = field(default_factory=list)
    revision_count: int = 0

    @classmethod
    def read(cls, directory: str) -> StoredPlan:
        """Read and apply every plan file in `directory`."""
        plan = cls(directory)
        while revision := read_metadata(f"{directory}/{get_plan_name(plan.revision_count)}"):
            plan.apply_revision(revision)
        return plan

    def apply_revision(self, revision: dict[str, Any]) -> None:
        """Remove the dropped files of `revision`, then add its files and work units."""
        self._drop_files(set(revision.get("dropped", [])))
        self.files |= {file["uri"]: File(**file) for file in revision["files"]}
        self.units += (
            WorkUnit(unit["number"], [FileSplit(**split) for split in unit["pieces"]], unit["size"])
            for unit in revision["units"]
        )
        self.revision_count += 1

    def build_revision(
        self,
        files: list[File],
        fields: Fields,
        limit: int | None,
        finished_units: Collection[int],
        scanner: FileScanner | None,
    ) -> dict[str, Any] | None:
        """Return the revision that makes the plan match the input, or None if it does.

        Args:
            files: the input as it is now. A planned file may be changed or absent only if it has
                no results, so that a damaged file can be repaired without restarting the job.
            fields: the fields that the job reads.
            limit: the maximum number of rows in the whole plan.
            finished_units: the numbers of the work units that have results.
            scanner: reads the files that are too large for one work unit.
        """
        dropped_uris = self.check_unchanged(files, finished_units)
        new_files = [
            file for file in files if file.uri not in self.files or file.uri in dropped_uris
        ]
        if not new_files and not dropped_uris:
            return None
        if limit is not None:
            splits = (split for unit in self.units for split in unit.pieces)
            limit -= sum(split.rows or 0 for split in splits if split.file not in dropped_uris)
        units = plan_units(
            new_files, fields, limit=limit, first_number=len(self.units), scanner=scanner
        )
        return {
            "dropped": sorted(dropped_uris),
            "files": list(map(asdict, new_files)),
            "units": list(map(asdict, units)),
        }

    def find_changed_files(self, files: list[File]) -> set[str]:
        """Return the URIs of the planned files that differ in `files`, or are not among them."""
        current_files = {file.uri: file for file in files}
        return {uri for uri, file in self.files.items() if current_files.get(uri) != file}

    def check_unchanged(self, files: list[File], finished_units: Collection[int]) -> set[str]:
        """Refuse `files` if an input of `finished_units` changed. Return the other changed URIs."""
        changed_uris = self.find_changed_files(files)
        units = (unit for unit in self.units if changed_uris and unit.number in finished_units)
        for uri in (split.file for unit in units for split in unit.pieces):
            if uri in changed_uris:
                is_present = any(file.uri == uri for file in files)
                raise InputError(
                    f"{uri} {'has changed' if is_present else 'is no longer in the input'} since "
                    f"the run in {self.directory} began. Write to a new directory, or pass "
                    "--overwrite."
                )
        return changed_uris

    def _drop_files(self, uris: set[str]) -> None:
        for uri in uris:
            del self.files[uri]
        for index, unit in enumerate(self.units if uris else []):
            splits = [split for split in unit.pieces if split.file not in uris]
            self.units[index] = replace(unit, pieces=splits)
