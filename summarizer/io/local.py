"""Storage on a local or mounted file system."""

import errno
import io
import os
import re
import secrets
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISREG
from typing import IO

from summarizer.errors import JobError
from summarizer.io.backend import File

_TEMPORARY_FILE_PATTERN = re.compile(r"(.*/)?\.([^/]+)\.[0-9a-f]{8}\.tmp")


class LocalBackend:
    """A `StorageBackend` for absolute paths."""

    def stat_file(self, uri: str) -> File | None:
        with _translate_broken_pipe(uri):
            try:
                status = os.stat(uri)
            except OSError as error:
                if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG):
                    return None
                raise
        is_regular = S_ISREG(status.st_mode)
        return File(uri, status.st_size, str(status.st_mtime_ns)) if is_regular else None

    def list_files(self, directory: str) -> list[File]:
        with _translate_broken_pipe(directory):
            paths = sorted(_walk_paths(directory))
        return [file for path in paths if (file := self.stat_file(path))]

    def open_file(self, uri: str) -> IO[bytes]:
        with _translate_broken_pipe(uri):
            return io.BufferedReader(_FileReader(uri))

    def write_atomic(self, uri: str, data: bytes) -> None:
        with _write_temporary_file(Path(uri), data) as temporary_path:
            temporary_path.replace(uri)

    def create_file(self, uri: str, data: bytes) -> bool:
        with _write_temporary_file(Path(uri), data) as temporary_path:
            try:
                os.link(temporary_path, uri)
            except FileExistsError:
                return False
            except OSError as error:
                if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
                    raise
                # Mounted buckets and exFAT have no hard links.
                if os.path.exists(uri):
                    return False
                temporary_path.replace(uri)
        return True

    def delete_file(self, uri: str) -> None:
        with _translate_broken_pipe(uri), suppress(FileNotFoundError):
            os.unlink(uri)


def get_temporary_file_target(name: str) -> str | None:
    """Return the name that the temporary file `name` was to get, or None for any other file."""
    match = _TEMPORARY_FILE_PATTERN.fullmatch(name)
    return match.expand(r"\1\2") if match else None


class _FileReader(io.FileIO):
    def readinto(self, buffer: Buffer) -> int:
        with _translate_broken_pipe(str(self.name)):
            return super().readinto(buffer)

    def readall(self) -> bytes:
        with _translate_broken_pipe(str(self.name)):
            return super().readall()


@contextmanager
def _translate_broken_pipe(path: str) -> Iterator[None]:
    """Distinguish the EPIPE of a network mount from that of a closed standard output."""
    try:
        yield
    except BrokenPipeError:
        raise JobError(f"The file system of {path} is disconnected (broken pipe).") from None


@contextmanager
def _write_temporary_file(path: Path, data: bytes) -> Iterator[Path]:
    """Yield a hidden, synced file with `data` in the directory of `path`, then delete it."""
    temporary_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    with _translate_broken_pipe(str(path)):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            yield temporary_path
        except OSError as error:
            raise type(error)(error.errno, error.strerror, str(path)) from None
        finally:
            temporary_path.unlink(missing_ok=True)


def _walk_paths(directory: str) -> Iterator[str]:
    visited_paths = set()  # Symbolic links may form a cycle.
    for parent, subdirectories, names in os.walk(
        directory, onerror=_raise_unless_missing, followlinks=True
    ):
        subdirectories.sort()
        if (real_path := os.path.realpath(parent)) in visited_paths:
            subdirectories.clear()
        else:
            visited_paths.add(real_path)
            yield from (os.path.join(parent, name) for name in names)


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
