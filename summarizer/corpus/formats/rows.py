"""The interface of a file format: rows that can be counted without being decoded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, ClassVar, NoReturn, Self

from summarizer.corpus.fields import Fields, Values
from summarizer.errors import InputError

MAX_ROW_BYTES = 64_000_000
UTF8_BOM = b"\xef\xbb\xbf"


class UnreadableFileError(InputError):
    """A fault of a whole file, which cannot be reported as the reject of one row."""


@dataclass(frozen=True, slots=True)
class Row:
    """An input row before it is decoded.

    Attributes:
        position: where `FileFormat.read_rows` starts to yield this row first. The format defines
            it, as a byte offset or a row index, and stored plans hold it.
        size: the approximate decompressed size in bytes.
        decode: returns the values, or raises InputError if the row is malformed. Rows must be
            decoded in order. Planning never calls it.
    """

    position: int
    size: int
    decode: Callable[[], Values]

    @classmethod
    def from_error(cls, position: int, size: int, reason: str) -> Self:
        """Return a row at `position`, of `size` bytes, that is rejected with `reason`."""
        return cls(position, size, partial(_raise_input_error, reason))

    @classmethod
    def from_oversized(cls, position: int, size: int) -> Self:
        """Return a row at `position` that is rejected because its `size` exceeds the limit."""
        reason = f"The row has more than {MAX_ROW_BYTES:,} bytes. Split it into several rows."
        return cls.from_error(position, size, reason)


class FileFormat(ABC):
    """A stateless reader of one file format.

    Attributes:
        is_text: whether `--encoding` applies. If so, the reader is always given UTF-8.
        is_compressed: whether the content can be much larger than the file.
        is_single_document: whether every file has exactly one row.
        has_schema: whether all rows of a file have the same fields.
        max_skipped_rows: how many rows it is cheaper to skip than to reopen the file.
    """

    is_text: ClassVar[bool] = True
    is_compressed: ClassVar[bool] = False
    is_single_document: ClassVar[bool] = False
    has_schema: ClassVar[bool] = False
    max_skipped_rows: ClassVar[int] = 0

    @abstractmethod
    def read_rows(self, stream: IO[bytes], position: int, fields: Fields) -> Iterator[Row]:
        """Yield the rows of a file. Raise ValueError if they cannot be delimited.

        Args:
            stream: the decompressed content, seekable and at offset 0.
            position: the `Row.position` of the first row to yield, or 0.
            fields: the fields in use. Other columns need not be read.
        """


class DocumentFormat(FileFormat):
    """A format whose files each hold one document."""

    is_single_document = True

    def read_rows(self, stream: IO[bytes], position: int, fields: Fields) -> Iterator[Row]:
        data = stream.read(MAX_ROW_BYTES + 1)
        if len(data) > MAX_ROW_BYTES:
            yield Row.from_oversized(0, len(data))
        else:
            yield Row(0, len(data), partial(self.parse_document, data, fields))

    @abstractmethod
    def parse_document(self, data: bytes, fields: Fields) -> Values:
        """Return the values in a file's `data`. Raise InputError if it is malformed."""


def decode_text(data: bytes, fields: Fields) -> str:
    """Decode UTF-8 `data`. An error names the source encoding, which `fields` has."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise create_encoding_error(fields) from None


def create_encoding_error(fields: Fields) -> InputError:
    """Return the error for bytes that are invalid in the encoding that `fields` has."""
    return InputError(
        f"The text is not valid {fields.input_options.encoding or 'UTF-8'}. "
        "Pass its encoding with --encoding, such as cp1252 or utf-16."
    )


def _raise_input_error(reason: str) -> NoReturn:
    raise InputError(reason)
