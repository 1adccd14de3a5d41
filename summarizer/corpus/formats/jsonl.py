"""JSON Lines, and the JSON decoding that `.json` files share with it."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from summarizer.corpus.fields import Fields, Values
from summarizer.corpus.formats.rows import MAX_ROW_BYTES, UTF8_BOM, FileFormat, Row, decode_text
from summarizer.corpus.json_numbers import JsonFloat
from summarizer.errors import InputError

JSON_DECODER = json.JSONDecoder(parse_float=JsonFloat, strict=False)
_JSON_TYPE_NAMES = {list: "an array", str: "a string", bool: "a boolean", type(None): "null"}


class JsonLinesFormat(FileFormat):
    """One object a line. Blank lines are not rows, and positions are byte offsets."""

    def read_rows(self, stream: IO[bytes], position: int, fields: Fields) -> Iterator[Row]:
        stream.seek(position)
        while line := stream.readline(MAX_ROW_BYTES + 1):
            size = len(line)
            if size > MAX_ROW_BYTES:
                while line and not line.endswith(b"\n"):
                    size += len(line := stream.readline(MAX_ROW_BYTES))
                yield Row.from_oversized(position, size)
            elif line.strip(b" \t\r\n\v\f" + UTF8_BOM):
                yield Row(position, size, partial(_parse_line, line, fields))
            position += size


def parse_json(text: str) -> Any:
    """Parse the JSON `text`, or raise InputError."""
    try:
        return JSON_DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Not valid JSON: {error}.") from None


def require_object(value: Any) -> Values:
    """Return the parsed JSON `value` if it is an object, or raise InputError."""
    if not isinstance(value, dict):
        raise InputError(
            f"The row is {_JSON_TYPE_NAMES.get(type(value), 'a number')}, which has no field "
            'names. Write each row as a JSON object, such as {"id": "a", "text": "..."}.'
        )
    return value


def _parse_line(line: bytes, fields: Fields) -> Values:
    text = decode_text(line, fields)
    try:
        value = parse_json(text)
    except InputError:
        if re.search(r"\}\r\{", text):
            raise InputError("Its lines end in CR alone. Save the file with LF or CRLF.") from None
        if not re.match(r"\s*(\[\s*\{|[\[{]\s*$)", text):
            raise
    else:
        if not (isinstance(value, list) and value and isinstance(value[0], dict)):
            return require_object(value)
    raise InputError(
        "The line is not one complete JSON object. "
        "If the whole file is one JSON value, pass --input-format json."
    )
