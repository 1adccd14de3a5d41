"""Reading file splits as records."""

from __future__ import annotations

import re
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from summarizer.corpus.fields import (
    WILDCARD,
    FieldError,
    Fields,
    normalize_name,
    parse_partition_keys,
)
from summarizer.corpus.formats.registry import get_format, open_rows
from summarizer.corpus.formats.rows import Row, UnreadableFileError
from summarizer.corpus.formats.streams import detect_compression
from summarizer.corpus.scanner import S3_THREAD_COUNT, FileScanner
from summarizer.errors import InputError, StorageAccessError
from summarizer.io.storage import File, is_s3
from summarizer.text.structured_text import StructuredText

_MAX_CHECKED_FILES = 100
_MAX_CHECKED_ROWS = 100_000
_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class FileSplit:
    """Consecutive rows of one file. Attribute names are stored keys.

    Attributes:
        file: the file's URI.
        first_row: the index of the first row in the file.
        position: the `Row.position` of that row.
        rows: the row count, or None for all remaining rows.
    """

    file: str
    first_row: int = 0
    position: int = 0
    rows: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One parsed input row.

    Attributes:
        file: the URI of its file.
        row: its index in that file.
        given_id: the value of the id field, if any.
        text: the document, not yet validated. A document file gives a `StructuredText`.
        reference: the reference summary, if the job needs one.
        group: the value of `Fields.group`.
        query: the value of `Fields.query`, not yet validated.
        kept: the values of the `Fields.keep` that the row has.
        field_names: all of the row's field names, if the job keeps any field.
        error: why the row could not be parsed, or None.
    """

    file: str
    row: int
    given_id: Any = None
    text: Any = None
    reference: Any = None
    group: Any = None
    query: Any = None
    kept: dict[str, Any] = field(default_factory=dict)
    field_names: Sequence[str] = ()
    error: InputError | None = None

    @property
    def id(self) -> str:
        """The output's `id` column: `given_id` as text, else FILE:ROW."""
        return f"{self.file}:{self.row}" if self.given_id in (None, "") else str(self.given_id)

    @property
    def source(self) -> dict[str, Any]:
        """The output's `source` column."""
        return {"file": self.file, "row": self.row}


class _FileCursor:
    """An open file that can skip forward without decoding rows."""

    def __init__(self, split: FileSplit, fields: Fields) -> None:
        self._uri = split.file
        self._next_row = split.first_row
        self._records = self._generate_records(split, fields)
        options = fields.input_options
        file_format = get_format(split.file, options.input_format)
        is_sequential = detect_compression(split.file) or (options.encoding and file_format.is_text)
        self._max_skipped_rows = sys.maxsize if is_sequential else file_format.max_skipped_rows

    def can_skip_to(self, split: FileSplit) -> bool:
        """Return whether skipping to `split` is cheaper than opening its file again."""
        distance = split.first_row - self._next_row
        return split.file == self._uri and 0 <= distance <= self._max_skipped_rows

    def read_split(self, split: FileSplit) -> Iterator[Record]:
        self._next_row = split.first_row
        for record in islice(self._records, split.rows):
            self._next_row += 1
            yield record
        if split.rows is not None and self._next_row < split.first_row + split.rows:
            raise UnreadableFileError(f"{split.file} has changed: rows are missing.")

    def close(self) -> None:
        self._records.close()

    def _generate_records(self, split: FileSplit, fields: Fields) -> Generator[Record, None, None]:
        with open_rows(split.file, fields, split.position) as rows:
            for index, row in enumerate(rows, split.first_row):
                if index >= self._next_row:
                    yield _parse_record(split.file, index, row, fields)


class RecordReader:
    """Reads file splits, and keeps the last file open for a later split of it.

    A compressed file, a JSON array and a Parquet row group have no random access. Reopening one
    for each split would take time quadratic in its size.

    Args:
        fields: what to read from each row.
    """

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._cursor: _FileCursor | None = None

    def read_unit(self, splits: Sequence[FileSplit]) -> list[Record]:
        """Return the records of a work unit's `splits`. Small S3 files are read concurrently."""
        # Only the last split can be the start of a file that the next work unit continues.
        whole_files = [
            split
            for split in splits
            if is_s3(split.file)
            and (split.rows is None or (split.first_row == 0 and split != splits[-1]))
        ]
        with ThreadPoolExecutor(S3_THREAD_COUNT) as executor:
            results = executor.map(
                lambda split: list(read_records([split], self._fields)), whole_files
            )
            prefetched = dict(zip(whole_files, results, strict=True))
        records: list[Record] = []
        for split in splits:
            records += prefetched[split] if split in prefetched else self.read_splits([split])
        return records

    def read_splits(self, splits: Iterable[FileSplit]) -> Iterator[Record]:
        """Yield the records of `splits` one at a time."""
        for split in splits:
            if not (self._cursor and self._cursor.can_skip_to(split)):
                self.close()
            cursor, self._cursor = self._cursor or _FileCursor(split, self._fields), None
            try:
                yield from cursor.read_split(split)
                if split.rows is not None:
                    self._cursor = cursor
            finally:
                if self._cursor is not cursor:
                    cursor.close()

    def close(self) -> None:
        """Close the open file, if any. The reader stays usable."""
        if self._cursor:
            self._cursor.close()
        self._cursor = None


def read_records(splits: Iterable[FileSplit], fields: Fields) -> Iterator[Record]:
    """Yield the records of `splits`, with the values that `fields` names."""
    reader = RecordReader(fields)
    try:
        yield from reader.read_splits(splits)
    finally:
        reader.close()


def _parse_record(uri: str, index: int, row: Row, fields: Fields) -> Record:
    given_id = None
    try:
        values = row.decode()
        given_id = _validate_id(_unwrap_scalar(fields.get_id(values, uri)))
        required = fields.get_required_values(values, uri)
        required = {role: _unwrap_scalar(value) for role, value in required.items()}
        if isinstance(given_id, list) and isinstance(required["text"], list):
            raise InputError(
                "The id and the text are both arrays, so the row holds several documents. "
                "Write one object for each document."
            )
        return Record(
            file=uri,
            row=index,
            given_id=given_id,
            kept={
                name: value.source if isinstance(value, StructuredText) else value
                for name, value in fields.get_kept_values(values, uri).items()
            },
            field_names=list(parse_partition_keys(uri) | values) if fields.keep else (),
            **required,
        )
    except StorageAccessError:
        raise
    except InputError as error:
        return Record(file=uri, row=index, given_id=given_id, error=error)


def _unwrap_scalar(value: Any) -> Any:
    """Convert an Arrow scalar, which the Parquet reader gives for some types, to Python."""
    try:
        return value.as_py() if hasattr(value, "as_py") else value
    except (ValueError, OverflowError) as error:
        raise InputError(f"The row has a {value.type} that cannot be read: {error}.") from None


def _validate_id(value: Any) -> Any:
    if isinstance(value, bytes):  # Older Parquet writers do not annotate strings as text.
        text = value.decode(errors="surrogateescape")
        return text if text.isprintable() else value.hex()
    try:
        text = str(value)
    except RecursionError:
        raise InputError("The id is nested too deeply. Use a string or a number.") from None
    if _SURROGATE_PATTERN.search(text):
        raise InputError("The id has an unpaired surrogate. Save it as valid Unicode.")
    return value


def count_rows(files: Iterable[File], fields: Fields, *, limit: int | None = None) -> int:
    """Count the rows of `files`, up to `limit`, without decoding them. `fields` sets the format."""
    row_count = 0
    for file in files:
        if row_count == limit:
            break
        if get_format(file.uri, fields.input_options.input_format).is_single_document:
            row_count += 1
            continue
        with open_rows(file.uri, fields) as rows:
            row_count += sum(1 for _ in islice(rows, None if limit is None else limit - row_count))
    return row_count


def expand_wildcard_fields(
    files: list[File],
    fields: Fields,
    *,
    limit: int | None = None,
    scanner: FileScanner | None = None,
) -> Fields:
    """Replace `*` in `fields.keep` by every field of the input except the id.

    Args:
        files: the input files. Every row is read.
        fields: the fields as the user gave them.
        limit: the job's row limit. No file is read past that many rows.
        scanner: reads the files. By default, this process does.
    """
    scan = partial(_collect_field_layouts, replace(fields, keep=(WILDCARD,)), limit)
    results = (scanner or FileScanner()).map_files(scan, files[:limit] if limit else files)
    explicit_names = tuple(name for name in fields.keep if name != WILDCARD)
    id_name = normalize_name(fields.id or "id")
    names = dict.fromkeys(explicit_names)
    normalized_names = set(map(normalize_name, names))
    for layout in dict.fromkeys(layout for layouts in results for layout in layouts):
        normalized_layout = list(map(normalize_name, layout))
        for name, normalized in zip(layout, normalized_layout, strict=True):
            # Spellings of one name are one field, unless a single row has more than one.
            is_new = normalized not in normalized_names and normalized != id_name
            if is_new or normalized_layout.count(normalized) > 1:
                names[name] = None
                normalized_names.add(normalized)
    return replace(fields, keep=tuple(names))


def _collect_field_layouts(fields: Fields, limit: int | None, file: File) -> list[tuple[str, ...]]:
    """Return the distinct tuples of field names among the first `limit` rows of `file`."""
    layouts: dict[tuple[str, ...], None] = {}
    has_schema = get_format(file.uri, fields.input_options.input_format).has_schema
    with suppress(UnreadableFileError):  # The job reports it when it reaches the file.
        for record in islice(read_records([FileSplit(file.uri)], fields), limit):
            layouts[tuple(record.field_names)] = None
            if has_schema and not record.error:
                break
    return list(layouts)


def check_fields(files: Sequence[File], fields: Fields) -> None:
    """Raise InputError, before any work, if no sampled row of `files` has the `fields`.

    The check ends at the first row that parses. It samples files from the whole input and reads far
    into them, so that a run of bad rows at the start does not refuse a good corpus.
    """
    sampled_files = files[:: len(files) // _MAX_CHECKED_FILES + 1]
    failed: Record | None = None
    for file in sampled_files:
        records = read_records([FileSplit(file.uri)], fields)
        for record in islice(records, _MAX_CHECKED_ROWS // len(sampled_files)):
            if record.error is None:
                return
            is_more_specific = isinstance(record.error, FieldError) and not (
                failed and isinstance(failed.error, FieldError)
            )
            if failed is None or is_more_specific:
                failed = record
    if failed:
        raise InputError(f"{failed.file}: {failed.error}")
    if not count_rows(files, fields, limit=1):
        raise InputError(f"There is nothing to read: {files[0].uri} has no rows.")
