"""`.json` files: an array of objects, JSON Lines, one document, or a table inside an object."""

import io
import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

from summarizer.corpus.fields import FieldError, Fields, Values, format_field_names
from summarizer.corpus.formats.jsonl import (
    JSON_DECODER,
    JsonLinesFormat,
    parse_json,
    require_object,
)
from summarizer.corpus.formats.rows import (
    MAX_ROW_BYTES,
    UTF8_BOM,
    FileFormat,
    Row,
    create_encoding_error,
    decode_text,
)
from summarizer.errors import InputError

MAX_JSON_OBJECT_BYTES = 500_000_000
_CHUNK_SIZE = 1 << 16
_MAX_WRAPPER_DEPTH = 4
_MAX_LISTED_KEYS = 20
_NON_WHITESPACE_PATTERN = re.compile(r"[^ \t\r\n]")


class JsonFormat(FileFormat):
    """An array is streamed, and an object is loaded whole. Positions are row indices."""

    max_skipped_rows = sys.maxsize

    def read_rows(self, stream: IO[bytes], position: int, fields: Fields) -> Iterator[Row]:
        is_array = stream.read(_CHUNK_SIZE).removeprefix(UTF8_BOM).lstrip().startswith(b"[")
        stream.seek(0)
        if is_array:
            sized_values = _ArrayParser(stream, fields).parse_elements()
        elif _is_json_lines(stream):  # Spark and pandas give JSON Lines this extension too.
            yield from JsonLinesFormat().read_rows(stream, position, fields)
            return
        else:
            sized_values = _load_object_rows(stream, fields)
        for index, (value, size) in islice(enumerate(sized_values), position, None):
            if isinstance(value, InputError):
                yield Row.from_error(index, size, str(value))
            else:
                yield Row(index, size, partial(require_object, value))


class _ArrayParser:
    """Parses a top-level array one element at a time, in memory bounded by the largest element."""

    def __init__(self, stream: IO[bytes], fields: Fields) -> None:
        self._text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
        self._fields = fields
        self._buffer = ""
        self._offset = 0

    def parse_elements(self) -> Iterator[tuple[Any, int]]:
        """Yield each element with its length in characters."""
        self._read_delimiter()
        delimiter = self._read_delimiter() if self._peek_character() == "]" else ","
        index = 0
        while delimiter == ",":
            yield self._parse_element(index)
            if (delimiter := self._read_delimiter()) not in (",", "]"):
                raise InputError(f"Not valid JSON: expected ',' or ']' after element {index}.")
            index += 1
        if self._peek_character():
            raise InputError("Not valid JSON: there is more data after the top-level array.")

    def _parse_element(self, index: int) -> tuple[Any, int]:
        self._peek_character()
        while True:
            try:
                value, end = JSON_DECODER.raw_decode(self._buffer, self._offset)
            except (ValueError, RecursionError) as error:
                # The element may only be incomplete.
                if len(self._buffer) - self._offset <= MAX_ROW_BYTES and self._extend_buffer():
                    continue
                raise InputError(
                    f"Element {index} is not valid JSON, or has more than {MAX_ROW_BYTES:,} "
                    f"characters: {getattr(error, 'msg', error)}."
                ) from None
            # A number near the end of the buffer may continue, as "1" does in "1e+5".
            size = end - self._offset
            if end + len("e+") < len(self._buffer) or not self._extend_buffer():
                self._offset += size
                return value, size

    def _peek_character(self) -> str:
        """Skip whitespace, and return the next character, or "" at the end of the file."""
        while not (match := _NON_WHITESPACE_PATTERN.search(self._buffer, self._offset)):
            self._offset = len(self._buffer)
            if not self._extend_buffer():
                return ""
        self._offset = match.start()
        return match[0]

    def _read_delimiter(self) -> str:
        delimiter = self._peek_character()
        self._offset += len(delimiter)
        return delimiter

    def _extend_buffer(self) -> bool:
        """At least double the unparsed text. Return False at the end of the file."""
        unparsed = self._buffer[self._offset :]
        try:
            chunk = self._text.read(max(len(unparsed), _CHUNK_SIZE))
        except UnicodeDecodeError:
            raise create_encoding_error(self._fields) from None
        self._buffer, self._offset = unparsed + chunk, 0
        return bool(chunk)


def _is_json_lines(stream: IO[bytes]) -> bool:
    first_line = b""
    while not first_line and (line := stream.readline(MAX_ROW_BYTES)):
        first_line = line.removeprefix(UTF8_BOM).strip()
    is_object = first_line.startswith(b"{") and first_line.endswith(b"}")
    return is_object and stream.read(_CHUNK_SIZE).lstrip().startswith(b"{")


def _load_object_rows(stream: IO[bytes], fields: Fields) -> Iterator[tuple[Any, int]]:
    stream.seek(0)
    data = stream.read(MAX_JSON_OBJECT_BYTES + 1)
    if len(data) > MAX_JSON_OBJECT_BYTES:
        raise InputError(
            f"It is one object of more than {MAX_JSON_OBJECT_BYTES:,} bytes. Save it as JSON Lines."
        )
    text = decode_text(data, fields)
    rows = _extract_rows(parse_json(text), fields) if text.strip() else []
    for row in rows:
        yield row, len(data) // len(rows)


def _extract_rows(content: Any, fields: Fields) -> list[Any]:
    """Return the rows in a file's top-level value. An InputError stands for a rejected row."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    texts = fields.find_values(content, "text")
    if texts and not _is_object_array(texts[0]):
        return _transpose_columns(content, texts[0], fields)

    columns, data = content.get("columns"), content.get("data")
    if isinstance(columns, list) and isinstance(data, list):  # pandas' orient="split"
        return [
            dict(zip(map(str, columns), cells, strict=True))
            if isinstance(cells, list) and len(cells) == len(columns)
            else InputError(f"The row is not an array of {len(columns)} values, one a column.")
            for cells in data
        ]

    arrays = dict(_find_object_arrays(content, "", _MAX_WRAPPER_DEPTH))
    paths = [
        path for path, rows in arrays.items() if any(fields.find_values(r, "text") for r in rows)
    ]
    if len(paths) > 1:
        raise InputError(
            f"It has rows under several keys: {format_field_names(paths)}. "
            "Save each array as a file of its own."
        )
    if paths:
        return arrays[paths[0]]

    is_keyed = all(isinstance(row, dict) for row in content.values())
    if is_keyed and any(fields.find_values(row, "text") for row in content.values()):
        return [  # pandas' orient="index"
            row if fields.find_values(row, "id") else {"id": key} | row
            for key, row in content.items()
        ]

    # There is no text field. The error has to list the fields that --text-field could name.
    for rows in arrays.values():
        if 2 * len(str(rows)) > len(str(content)):
            return rows
    if is_keyed and content:  # Either level of keys may be the columns.
        levels = (content, next(iter(content.values())))
        names = [name for level in levels for name in islice(level, _MAX_LISTED_KEYS)]
        return [FieldError.from_lookup(fields.get_names("text"), 0, names, "--text-field")]
    return [content]


def _transpose_columns(content: Values, text: Any, fields: Fields) -> list[Any]:
    """Return the rows of a column-oriented table, or `[content]` if it is one document."""
    columns = content.values()
    if isinstance(text, dict) and all(isinstance(column, dict) for column in columns):
        keys = dict.fromkeys(key for column in columns for key in column)  # pandas' default
        return [
            {name: column[key] for name, column in content.items() if key in column} for key in keys
        ]
    is_rectangular = isinstance(text, list) and all(
        isinstance(column, list) and len(column) == len(text) for column in columns
    )
    if not is_rectangular:
        return [content]
    has_only_sentence_lists = all(
        fields.matches_role(name, "text") or fields.matches_role(name, "reference")
        for name in content
    )
    if has_only_sentence_lists and len(text) > 1:
        return [
            InputError(
                f"The text is an array of {len(text):,} items, which could be documents or the "
                'sentences of one. Add an "id": an array for documents, a string for sentences.'
            )
        ]
    return [dict(zip(content, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _is_object_array(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(element, dict) for element in value)


def _find_object_arrays(
    content: Values, prefix: str, max_depth: int
) -> Iterator[tuple[str, list[Any]]]:
    """Yield each array of objects within `max_depth` levels of `content`, with its dotted path."""
    for key, value in content.items():
        if _is_object_array(value):
            yield prefix + key, value
        elif isinstance(value, dict) and max_depth > 1:
            yield from _find_object_arrays(value, f"{prefix}{key}.", max_depth - 1)
