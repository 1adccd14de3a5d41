"""Seekable, checksum-verified streams of S3 objects."""

import io
from collections.abc import Buffer
from contextlib import closing, suppress
from functools import partial
from typing import IO, Any

from summarizer.io.s3 import TRANSPORT_ERRORS, send_request
from summarizer.io.s3_checksums import ChecksumMismatchError, ChecksumVerifier

_BUFFER_BYTES = 1 << 20
MAX_PREFETCH_BYTES = 8 << 20
"""An object with a checksum is verified before its first byte is returned, up to this size."""


def open_object(uri: str) -> IO[bytes]:
    """Return a stream of the current version of the object at `uri`."""
    with suppress(ChecksumMismatchError):  # The corruption may have been in transit.
        return _open_stream(uri)
    return _open_stream(uri)


def _open_stream(uri: str) -> IO[bytes]:
    response = send_request(uri, lambda client, address: client.get_object(**address))
    verifier = ChecksumVerifier.from_response(uri, response)
    stream = io.BufferedReader(_ObjectReader(uri, response, verifier), _BUFFER_BYTES)
    if verifier and response["ContentLength"] <= MAX_PREFETCH_BYTES:
        with closing(stream):
            return io.BytesIO(stream.read())
    return stream


class _ObjectReader(io.RawIOBase):
    """Reads `response`. After a seek or a transport error, it requests the remaining range."""

    def __init__(
        self, uri: str, response: dict[str, Any], verifier: ChecksumVerifier | None
    ) -> None:
        self._uri, self._verifier, self._position = uri, verifier, 0
        self._size, self._etag = response["ContentLength"], response["ETag"]
        self._body: Any = response["Body"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position != self._position:
            self._close_body()
            self._position = position
        return position

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        data = self._read_chunk(len(view))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(partial(self._read_chunk, _BUFFER_BYTES), b""))

    def close(self) -> None:
        self._close_body()
        super().close()

    def _read_chunk(self, max_size: int) -> bytes:
        if self._position >= self._size:
            return b""
        data = send_request(self._uri, partial(self._read_body, max_size))
        if self._verifier:
            self._verifier.update(self._position, data)
        self._position += len(data)
        return data

    def _read_body(self, max_size: int, client: Any, address: dict[str, str]) -> bytes:
        if self._body is None:
            byte_range = f"bytes={self._position}-"
            self._body = client.get_object(**address, Range=byte_range, IfMatch=self._etag)["Body"]
        try:
            return self._body.read(max_size)
        except TRANSPORT_ERRORS:
            self._close_body()
            raise

    def _close_body(self) -> None:
        if self._body is not None:
            self._body.close()
            self._body = None
