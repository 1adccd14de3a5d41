"""Verifies the bytes that are read from an S3 object against the checksum stored with it.

botocore's own check covers only an uninterrupted response that is read past its end, and no
multipart object with a composite checksum.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from botocore import httpchecksum

from summarizer.errors import StorageAccessError
from summarizer.io.s3 import send_request

_CHECKSUM_CLASS_BY_KEY = {
    "ChecksumCRC64NVME": httpchecksum.CrtCrc64NvmeChecksum,
    "ChecksumCRC32C": httpchecksum.CrtCrc32cChecksum,
    "ChecksumCRC32": httpchecksum.Crc32Checksum,
    "ChecksumSHA1": httpchecksum.Sha1Checksum,
    "ChecksumSHA256": httpchecksum.Sha256Checksum,
    "ChecksumSHA512": httpchecksum.Sha512Checksum,
    "ChecksumXXHASH64": httpchecksum.CrtXxhash64Checksum,
    "ChecksumXXHASH3": httpchecksum.CrtXxhash3Checksum,
    "ChecksumXXHASH128": httpchecksum.CrtXxhash128Checksum,
}


class ChecksumMismatchError(OSError):
    """An object's content differs from its checksum. It fails the file, never a single row."""


class ChecksumVerifier:
    """Hashes an object from its first byte, across any number of responses.

    Args:
        uri: the object's URI.
        response: the response to a GetObject request without a range.
        checksum_key: the key of the expected checksum in `response`.
    """

    def __init__(self, uri: str, response: dict[str, Any], checksum_key: str) -> None:
        self._uri, self._size, self._etag = uri, response["ContentLength"], response["ETag"]
        self._checksum_class = _CHECKSUM_CLASS_BY_KEY[checksum_key]
        self._expected, _, part_count = response[checksum_key].partition("-")
        # A composite checksum is the hash of the concatenated digests of the uploaded parts.
        self._is_composite = bool(part_count) or response.get("ChecksumType") == "COMPOSITE"
        self._part_sizes = self._fetch_part_sizes() if self._is_composite else iter([self._size])
        self._part_checksum, self._composite = self._checksum_class(), self._checksum_class()
        self._hashed_size = self._part_end = 0

    @classmethod
    def from_response(cls, uri: str, response: dict[str, Any]) -> Self | None:
        """Return a verifier for the object `uri`, or None if `response` has no checksum."""
        keys = (key for key in _CHECKSUM_CLASS_BY_KEY if response.get(key))
        return next((cls(uri, response, key) for key in keys), None)

    def update(self, position: int, data: bytes) -> None:
        """Hash `data`, which was read at `position`, if it extends the hashed prefix.

        Raises:
            ChecksumMismatchError: if `data` completes the object, and the checksum differs.
        """
        if not position <= self._hashed_size < position + len(data):
            return
        while self._hashed_size < position + len(data):
            if self._hashed_size == self._part_end:
                if (part_size := next(self._part_sizes, None)) is None:
                    return  # The store does not report the part sizes.
                self._part_checksum = self._checksum_class()
                self._part_end += part_size
            chunk = data[self._hashed_size - position : self._part_end - position]
            self._part_checksum.update(chunk)
            self._hashed_size += len(chunk)
            if self._hashed_size == self._part_end:
                self._composite.update(self._part_checksum.digest())
        if self._hashed_size == self._size:
            self._compare_checksum()

    def _compare_checksum(self) -> None:
        for _ in self._part_sizes:  # The last part of an upload may be empty.
            self._composite.update(self._checksum_class().digest())
        actual = (self._composite if self._is_composite else self._part_checksum).b64digest()
        if actual != self._expected:
            raise ChecksumMismatchError(
                f"{self._uri} does not match its checksum (expected {self._expected}, computed "
                f"{actual}). If this recurs, upload the object again."
            )

    def _fetch_part_sizes(self) -> Iterator[int]:
        part_number = part_count = 1
        with suppress(StorageAccessError):  # Not every store accepts a part number.
            while part_number <= part_count:
                response = self._head_part(part_number)
                if not (part_count := response.get("PartsCount", 0)):
                    return
                yield response["ContentLength"]
                part_number += 1

    def _head_part(self, part_number: int) -> dict[str, Any]:
        parameters = {"PartNumber": part_number, "IfMatch": self._etag}
        return send_request(
            self._uri, lambda client, address: client.head_object(**address, **parameters)
        )
