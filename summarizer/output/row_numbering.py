"""Converts a job's stored row indices to those that the reader gives today.

Format versions 1 and 2 did not count the empty rows of a CSV or TSV file, such as `,,`.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from summarizer.corpus.fields import Fields
from summarizer.corpus.formats.registry import detect_format_name, open_rows
from summarizer.corpus.formats.rows import Row
from summarizer.corpus.reader import FileSplit
from summarizer.errors import InputError
from summarizer.output.status import JobStatus

_FIRST_VERSION_WITH_EMPTY_ROWS = 3


@dataclass(frozen=True, slots=True)
class RowNumbering:
    """The row indices of one job. Any file that is not in `uncounted_rows` needs no conversion."""

    uncounted_rows: dict[str, list[int]] = field(default_factory=dict)
    """For each file, the sorted current indices of the rows that the job did not count."""

    @classmethod
    def from_status(cls, status: JobStatus, uris: Iterable[str]) -> Self:
        """Return the numbering that the job `status` used for the unchanged files `uris`."""
        if status.format_version >= _FIRST_VERSION_WITH_EMPTY_ROWS:
            return cls()
        stored_fields = status.manifest["fingerprint"]["fields"]
        fields = Fields(text=stored_fields["text"], id=stored_fields["id"])
        table_uris = (uri for uri in uris if detect_format_name(uri) in ("csv", "tsv"))
        return cls({uri: _find_empty_rows(uri, fields) for uri in table_uris})

    def to_current_row(self, uri: str, stored_row: int) -> int:
        """Return the current index of the row that the job stored as `stored_row` of `uri`."""
        rows = self.uncounted_rows.get(uri, [])
        return stored_row + bisect_right(
            range(len(rows)), stored_row, key=lambda index: rows[index] - index
        )

    def to_current_split(self, split: FileSplit) -> FileSplit:
        """Return the split that reads the rows of `split`, which is from the job's plan."""
        if not split.rows:
            return split
        first_row = self.to_current_row(split.file, split.first_row) if split.first_row else 0
        last_row = self.to_current_row(split.file, split.first_row + split.rows - 1)
        return replace(split, first_row=first_row, rows=last_row + 1 - first_row)


def _find_empty_rows(uri: str, fields: Fields) -> list[int]:
    with open_rows(uri, fields) as rows:
        return [index for index, row in enumerate(rows) if _is_empty(row)]


def _is_empty(row: Row) -> bool:
    try:
        return not any(cell.strip() for cell in row.decode().values())
    except InputError as error:
        return str(error) == "The row is empty."
