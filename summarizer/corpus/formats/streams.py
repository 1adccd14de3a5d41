"""The byte streams below the format readers: standard input, decompression and transcoding."""

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, TextIO, cast

from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.storage import File

STANDARD_INPUT = "-"
_CHUNK_BYTES = 1 << 16
_MAX_ZSTD_WINDOW_LOG = 31  # The largest that `zstd --long` writes.


def detect_compression(uri: str) -> str:
    """Return the compression extension of `uri`: ".gz", ".zst" or ""."""
    return next((suffix for suffix in (".gz", ".zst") if uri.lower().endswith(suffix)), "")


def stat_standard_input() -> File:
    """Read standard input to its end, and describe it as the file "-"."""
    return File(STANDARD_INPUT, _spool_input(sys.stdin).tell(), "")


@lru_cache(maxsize=1)
def _spool_input(source: TextIO | None) -> IO[bytes]:
    """Copy `source` to a temporary file, because readers seek and make several passes."""
    if source is None:
        raise InputError("Standard input is closed. Pipe a document in, or name a file.")
    spool = tempfile.TemporaryFile()  # noqa: SIM115 - open while it is cached
    shutil.copyfileobj(source.buffer, spool)
    spool.flush()
    return spool


@contextmanager
def open_decompressed(uri: str) -> Iterator[IO[bytes]]:
    """Open `uri` as a seekable stream of decompressed bytes. Corrupt data raises ValueError."""
    if uri == STANDARD_INPUT:
        with io.BufferedReader(_SharedFileReader(_spool_input(sys.stdin))) as spooled:
            yield spooled
        return
    compression = detect_compression(uri)
    with storage.open_file(uri) as stream:
        if compression == ".gz":
            try:
                with gzip.open(stream) as decompressed:
                    yield cast(IO[bytes], decompressed)
            except zlib.error as error:
                raise ValueError(error) from None
        elif compression == ".zst":
            from compression import zstd  # Absent from Python 3.12, on which training must import.

            options: dict[int, int] = {
                zstd.DecompressionParameter.window_log_max: _MAX_ZSTD_WINDOW_LOG
            }
            try:
                with zstd.open(stream, options=options) as decompressed:
                    yield cast(IO[bytes], decompressed)
            except zstd.ZstdError as error:
                raise ValueError(error) from None
        else:
            yield stream


def transcode_to_utf8(stream: IO[bytes], encoding: str) -> IO[bytes]:
    """Return a seekable UTF-8 view of `stream`, which is in `encoding`."""
    return io.BufferedReader(_TranscodingReader(stream, encoding), _CHUNK_BYTES)


class _SharedFileReader(io.RawIOBase):
    """Reads `file` at an offset of its own, and leaves it open."""

    def __init__(self, file: IO[bytes]) -> None:
        self._descriptor = file.fileno()
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = (0, self._offset, os.fstat(self._descriptor).st_size)
        self._offset = origins[whence] + offset
        return self._offset

    def readinto(self, buffer: Buffer) -> int:
        size = os.preadv(self._descriptor, [buffer], self._offset)
        self._offset += size
        return size


class _TranscodingReader(io.RawIOBase):
    """Offsets count UTF-8 bytes. As in a compressed file, a backward seek restarts the stream."""

    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        self._pending = b""
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            raise io.UnsupportedOperation("A transcoded stream cannot seek from its end.")
        target = offset + (self._offset if whence == io.SEEK_CUR else 0)
        if target < self._offset:
            self._stream.seek(0)
            self._decoder.reset()
            self._pending, self._offset = b"", 0
        while self._offset < target and self.read(min(target - self._offset, _CHUNK_BYTES)):
            pass
        return self._offset

    def readinto(self, buffer: Buffer) -> int:
        while not self._pending:
            chunk = self._stream.read(_CHUNK_BYTES)
            # An undecodable byte becomes invalid UTF-8, so that only its row is rejected.
            text = self._decoder.decode(chunk, final=not chunk)
            self._pending = text.encode(errors="surrogatepass")
            if not chunk:
                break
        view = memoryview(buffer)
        data, self._pending = self._pending[: len(view)], self._pending[len(view) :]
        view[: len(data)] = data
        self._offset += len(data)
        return len(data)
