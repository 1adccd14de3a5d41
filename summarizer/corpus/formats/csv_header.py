"""Finding the header and the delimiter of a CSV or TSV file, below any title rows."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from summarizer.corpus.fields import FieldError, Fields, format_field_names
from summarizer.errors import InputError

MAX_HEADER_LINES = 20
_MAX_NAME_CHARS = 40
_SENTENCE_PATTERN = re.compile(r"(?:\S+\s+){2,}\S*[.!]")


@dataclass(frozen=True, slots=True)
class Header:
    """One way to parse a row near the start of a file as its header.

    Attributes:
        names: the stripped cells. An unnamed column has "".
        delimiter: the character between cells.
        start_line: the index of the header's first line.
        end_line: the index of the line after its last.
        is_padded: whether a space follows a delimiter, so leading spaces are not data.
    """

    names: list[str]
    delimiter: str
    start_line: int
    end_line: int
    is_padded: bool

    @property
    def name_count(self) -> int:
        """The number of named columns."""
        return sum(map(bool, self.names))

    def has_role(self, role: str, fields: Fields) -> bool:
        """Return whether a column has the name that `fields` gives to `role`."""
        return any(fields.matches_role(name, role) for name in self.names)


def find_header(lines: list[str], delimiters: str, fields: Fields) -> Header | None:
    """Return the header among a file's first `lines`, or None if they are all blank.

    The header is the first row that names the text field and is neither a title nor a data row.
    If there is none, the most plausible row is returned, so that the error can list its names.

    Args:
        lines: up to `MAX_HEADER_LINES` lines, with their line endings.
        delimiters: the candidate delimiters, in order of preference.
        fields: the fields in use.
    """
    rows = list(_parse_rows(lines, delimiters, fields))
    for index, row in enumerate(rows):
        if row.has_role("text", fields) and not (
            _is_title(row, rows[index + 1 :], fields) or _is_data(row, rows[:index], fields)
        ):
            return _check_unique_names(row, fields)
    if not rows:
        return None
    others = [row for row in rows if not row.has_role("text", fields)]
    if not others or (rows[0] is not others[0] and _is_data(rows[0], [], fields)):
        raise InputError(
            f"The first row looks like data, not a header: {format_field_names(rows[0].names)}. "
            "Add a header, or confirm this one with --text-field."
        )
    header = max(others, key=_has_several_short_names)
    if header is rows[-1]:  # No row may follow that could be rejected with this reason.
        raise FieldError.from_lookup(fields.get_names("text"), 0, header.names, "--text-field")
    return header


def _parse_rows(lines: list[str], delimiters: str, fields: Fields) -> Iterator[Header]:
    """Parse each non-empty row, preferring a delimiter with which it names the text field."""
    index = 0
    while index < len(lines):
        by_frequency = sorted(delimiters, key=lines[index].count, reverse=True)
        parses = [_parse_row(lines, index, delimiter) for delimiter in by_frequency]
        row = max(parses, key=lambda parse: parse.has_role("text", fields))
        if row.name_count:
            yield row
        index = row.end_line


def _parse_row(lines: list[str], index: int, delimiter: str) -> Header:
    reader = csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells, line_count = next(reader), reader.line_num
    except csv.Error:
        cells = next(csv.reader([lines[index]], delimiter=delimiter, skipinitialspace=True))
        line_count = 1
    is_padded = 0 < lines[index].count(f"{delimiter} ") >= len(cells) - 1
    names = [cell.strip() for cell in cells]
    return Header(names, delimiter, index, index + line_count, is_padded)


def _is_title(row: Header, rows_below: list[Header], fields: Fields) -> bool:
    """Return whether `row` is a title, such as "Article,,", that equals the text field's name."""
    if any(row.names[1:]) or not rows_below:
        return False
    if len(row.names) > 1 and rows_below[0].name_count > 1:
        return _has_several_short_names(rows_below[0]) and not _has_sentence(rows_below[0])
    return rows_below[0].has_role("text", fields) or any(
        below.name_count > 1 and below.has_role("text", fields) and not _has_sentence(below)
        for below in rows_below
    )


def _is_data(row: Header, rows_above: list[Header], fields: Fields) -> bool:
    """Return whether `row` is a data row in which a value equals the text field's name."""
    if row.has_role("id", fields):
        return False
    if _has_sentence(row) and not fields.text:
        return True
    if not rows_above or rows_above[-1].end_line < row.start_line:  # A blank line ends a title.
        return False
    if row.name_count == len(row.names) == len(rows_above) == 1:
        return False
    above = rows_above[-1]
    has_same_width = len(above.names) == len(row.names)
    return has_same_width and above.name_count >= max(row.name_count, min(len(row.names), 2))


def _has_sentence(row: Header) -> bool:
    return any(map(_SENTENCE_PATTERN.fullmatch, row.names))


def _has_several_short_names(row: Header) -> bool:
    return row.name_count > 1 and max(map(len, row.names)) <= _MAX_NAME_CHARS


def _check_unique_names(header: Header, fields: Fields) -> Header:
    for name in header.names:
        if name and header.names.count(name) > 1 and fields.uses_column(name):
            raise InputError(f"Two columns are named {name!r}. Rename one.")
    return header
