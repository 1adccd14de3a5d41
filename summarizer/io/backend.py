"""The operations that each kind of storage provides."""

from dataclasses import dataclass
from typing import IO, Protocol


@dataclass(frozen=True, slots=True)
class File:
    """One version of a local file or an S3 object. `size` is in bytes."""

    uri: str
    size: int
    version: str
    """The ETag, or the modification time in nanoseconds."""


class StorageBackend(Protocol):
    """The functions of the same names in `summarizer.io.storage` document these methods."""

    def stat_file(self, uri: str) -> File | None: ...

    def list_files(self, directory: str) -> list[File]: ...

    def open_file(self, uri: str) -> IO[bytes]: ...

    def write_atomic(self, uri: str, data: bytes) -> None: ...

    def create_file(self, uri: str, data: bytes) -> bool:
        """Write `data` atomically unless `uri` exists. Return whether it was written."""

    def delete_file(self, uri: str) -> None: ...
