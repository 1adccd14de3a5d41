"""The input fields that `--keep` copies to the output, with one type each for all part files."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import pyarrow as pa

from summarizer.corpus.arrow_values import CAST_ERRORS, cast_value, convert_to_json
from summarizer.corpus.column_types import ColumnProfile
from summarizer.corpus.fields import FieldError, Fields
from summarizer.corpus.formats.parquet import ParquetFormat
from summarizer.corpus.formats.registry import get_format, open_content
from summarizer.corpus.formats.rows import UnreadableFileError
from summarizer.corpus.reader import FileSplit, Record, read_records
from summarizer.corpus.scanner import FileScanner
from summarizer.errors import InputError
from summarizer.io.storage import File

RESERVED_NAMES = ("id", "summary", "units", "flags", "scores", "source_text", "source")
"""The columns of a summary row, which a kept field must not replace."""
MAX_NESTING_DEPTH = 200
_MAX_QUOTED_VALUE_CHARS = 60


@dataclass(frozen=True)
class PassthroughSchema:
    """The kept columns of a job.

    Attributes:
        names: the input fields, as in `Fields.keep`.
        schema: their output columns, or None for JSON Lines and CSV, where values keep their types.
    """

    names: tuple[str, ...] = ()
    schema: pa.Schema | None = None

    @classmethod
    def infer(
        cls,
        files: list[File],
        fields: Fields,
        *,
        typed: bool,
        limit: int | None = None,
        scanner: FileScanner | None = None,
    ) -> PassthroughSchema:
        """Choose for each of `fields.keep` a type that holds all of its values exactly.

        Args:
            files: the input files.
            fields: the fields in use, with any wildcard expanded.
            typed: whether the output is Parquet. If not, only the fields' presence is checked.
            limit: the job's row limit. No file is read past that many rows.
            scanner: reads the files. By default, this process does.

        Raises:
            FieldError: if no row has one of the kept fields.
        """
        scanner = scanner or FileScanner()
        files = files[:limit] if limit else files
        profile = _InputProfile()
        for file_profile in scanner.map_files(partial(_profile_file, fields, typed, limit), files):
            profile.merge(file_profile)
            if not typed and len(profile.columns) == len(fields.keep):
                break
        for name in fields.keep:
            if profile.field_names and name not in profile.columns:
                raise FieldError.from_lookup([name], 0, profile.field_names, "--keep")
        if not typed:
            return cls(fields.keep)

        candidates = {
            name: profile.columns.get(name, ColumnProfile()).list_candidate_types()
            for name in fields.keep
        }
        # Where files disagree on a type, a second pass finds the candidates that lose a value.
        uncertain = {name: types[:-1] for name, types in candidates.items() if len(types) > 1}
        if uncertain:
            scan = partial(_find_lossy_types, fields, uncertain, limit)
            lossy = {pair for pairs in scanner.map_files(scan, files) for pair in pairs}
            for name in uncertain:
                candidates[name] = [
                    data_type
                    for index, data_type in enumerate(candidates[name])
                    if (name, index) not in lossy
                ]
        types = (candidates[name][0] for name in fields.keep)
        return cls(
            fields.keep, pa.schema(zip(deduplicate_column_names(fields.keep), types, strict=True))
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> PassthroughSchema:
        """Load the `stored` content of `_kept.json`."""
        data = stored["arrow_schema"]
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(data))) if data else None
        return cls(tuple(stored["names"]), schema)

    @property
    def output_fields(self) -> list[pa.Field]:
        """The kept columns. Without `schema`, they have names and no type."""
        if self.schema is not None:
            return list(self.schema)
        return [pa.field(name, pa.null()) for name in self.column_names]

    def to_json(self) -> dict[str, Any]:
        """Return the content of `_kept.json`."""
        data = base64.b64encode(self.schema.serialize()).decode() if self.schema else None
        return {"names": self.names, "arrow_schema": data}

    @cached_property
    def column_names(self) -> list[str]:
        """The output column of each of `names`."""
        return self.schema.names if self.schema else deduplicate_column_names(self.names)

    def cast_record(self, record: Record) -> Record:
        """Return `record` with `kept` keyed by output column and converted for the output format.

        Raises:
            UnreadableFileError: if a value does not fit its column, which happens only in a file
                that was added or changed after the types were inferred.
        """
        if record.error or not self.names:
            return record
        kept = {}
        for index, (name, column_name) in enumerate(
            zip(self.names, self.column_names, strict=True)
        ):
            value = record.kept.get(name)
            if _is_nested_too_deeply(value):
                reason = f"The kept field {name!r} is nested more than {MAX_NESTING_DEPTH} deep."
                return replace(record, error=InputError(reason))
            if not self.schema:
                kept[column_name] = convert_to_json(value)
                continue
            data_type = self.schema.field(index).type
            try:
                kept[column_name] = cast_value(value, data_type)
            except CAST_ERRORS:
                quoted = ascii(convert_to_json(value))[:_MAX_QUOTED_VALUE_CHARS]
                raise UnreadableFileError(
                    f"{record.file}, row {record.row}: the kept field {name!r} is {quoted}, but "
                    f"its column has type {data_type} from an earlier run. Write to a new "
                    "directory or pass --overwrite, which infers the type again."
                ) from None
        return replace(record, kept=kept)


def deduplicate_column_names(
    names: Iterable[str], reserved_names: Sequence[str] = RESERVED_NAMES
) -> list[str]:
    """Prefix `input_` to each of `names` that collides with `reserved_names` or an earlier name.

    The comparison ignores letter case, as DuckDB and Spark do.
    """
    used_names = set(map(str.casefold, reserved_names))
    columns = []
    for name in names:
        while name.casefold() in used_names:
            name = f"input_{name}"
        used_names.add(name.casefold())
        columns.append(name)
    return columns


@dataclass(slots=True)
class _InputProfile:
    """The profile of each kept field that occurs, and the field names of the first record."""

    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    field_names: Sequence[str] = ()

    def merge(self, other: _InputProfile) -> None:
        self.field_names = self.field_names or other.field_names
        for name, column in other.columns.items():
            self.columns.setdefault(name, ColumnProfile()).merge(column)


def _read_valid_records(file: File, fields: Fields, limit: int | None) -> Iterator[Record]:
    with suppress(UnreadableFileError):  # The job reports it when it reaches the file.
        for record in islice(read_records([FileSplit(file.uri)], fields), limit):
            if not record.error:
                yield record


def _profile_file(fields: Fields, typed: bool, limit: int | None, file: File) -> _InputProfile:
    profile = _InputProfile()
    file_format = get_format(file.uri, fields.input_options.input_format)
    if isinstance(file_format, ParquetFormat):
        with suppress(UnreadableFileError), open_content(file.uri, fields) as stream:
            types = _nest_types(pa.struct(file_format.read_schema(stream, fields)))
            for name, declared in fields.get_kept_values(types, file.uri).items():
                profile.columns[name] = ColumnProfile()
                profile.columns[name].add_type(_flatten_type(declared))
    for record in _read_valid_records(file, fields, limit):
        profile.field_names = profile.field_names or record.field_names
        if file_format.has_schema:
            break
        for name, value in record.kept.items():
            profile.columns.setdefault(name, ColumnProfile()).add_value(value)
        if not typed and len(profile.columns) == len(fields.keep):
            break
    return profile


def _find_lossy_types(
    fields: Fields, candidates: dict[str, list[pa.DataType]], limit: int | None, file: File
) -> set[tuple[str, int]]:
    """Return the field name and index of each of `candidates` that a value in `file` exceeds."""
    lossy = set()
    for record in _read_valid_records(file, fields, limit):
        for name, types in candidates.items():
            value = record.kept.get(name)
            for index, data_type in enumerate(types):
                if (name, index) not in lossy and not _is_nested_too_deeply(value):
                    try:
                        cast_value(value, data_type)
                    except CAST_ERRORS:
                        lossy.add((name, index))
    return lossy


def _nest_types(data_type: pa.DataType) -> Any:
    """Turn struct types into dicts, so that a dotted field name can be looked up in them."""
    if pa.types.is_struct(data_type):
        return {child.name: _nest_types(child.type) for child in data_type}
    return data_type


def _flatten_type(declared: Any) -> pa.DataType:
    """Invert `_nest_types`, and replace dictionary types by the type of their values."""
    if isinstance(declared, str):  # A partition key's value.
        return pa.string()
    if isinstance(declared, dict):
        return pa.struct({name: _flatten_type(child) for name, child in declared.items()})
    return declared.value_type if pa.types.is_dictionary(declared) else declared


def _is_nested_too_deeply(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING_DEPTH + 1):
        containers = [element for element in level if isinstance(element, dict | list)]
        if not containers:
            return False
        level = [
            child
            for container in containers
            for child in (container.values() if isinstance(container, dict) else container)
        ]
    return True
