"""File operations on a URI, which is an absolute local path or starts with `s3://`."""

import os
import re
from typing import IO

from summarizer.errors import InputError, StorageAccessError
from summarizer.io.backend import File, StorageBackend
from summarizer.io.local import LocalBackend


def is_s3(uri: str) -> bool:
    """Return whether `uri` is an S3 URI."""
    return uri.startswith("s3://")


def resolve_uri(uri: str | os.PathLike[str]) -> str:
    """Return the form of `uri` that is valid in any process, without a trailing slash."""
    uri = os.fspath(uri)
    if re.match(r"\w+://[^/]*[:@]", uri):  # The message omits `uri`, which may hold a secret.
        raise InputError("A URI cannot hold keys or a port. Put them in the AWS settings.")
    if is_s3(uri):
        return uri.rstrip("/")
    if scheme := re.match(r"\w+://", uri):
        raise InputError(f"Cannot use a {scheme[0]} address: give a local path or an s3:// URI.")
    return os.path.abspath(os.path.expanduser(uri))


def stat_file(uri: str) -> File | None:
    """Return the regular file or the object at exactly `uri`, or None if there is none."""
    return _get_backend(uri).stat_file(uri)


def is_file(uri: str) -> bool:
    """Return whether `uri`, which may be a directory, is a file."""
    try:
        return stat_file(uri) is not None
    except StorageAccessError:
        # A policy for `news/*` denies a request for the key `news`, but allows this one.
        list_files(uri)
        return False


def list_files(directory: str) -> list[File]:
    """Return all files below `directory`, sorted by URI. A missing directory has none."""
    return _get_backend(directory).list_files(directory)


def list_relative_names(directory: str) -> list[str]:
    """Return the sorted names of all files below `directory`, relative to it."""
    return [file.uri.removeprefix(f"{directory}/") for file in list_files(directory)]


def open_file(uri: str) -> IO[bytes]:
    """Return a seekable binary stream of the file at `uri`."""
    return _get_backend(uri).open_file(uri)


def read_bytes(uri: str) -> bytes:
    """Return the content of the file at `uri`."""
    with open_file(uri) as stream:
        return stream.read()


def write_atomic(uri: str, data: bytes) -> None:
    """Write `data` to `uri`. A reader sees all of it or none, even if this process is killed."""
    _get_backend(uri).write_atomic(uri, data)


def write_if_absent(uri: str, data: bytes) -> bool:
    """Write `data` atomically unless `uri` exists. Return whether `uri` now holds `data`."""
    # An earlier attempt may have succeeded although its response was lost.
    return _get_backend(uri).create_file(uri, data) or read_bytes(uri) == data


def delete_file(uri: str) -> None:
    """Delete the file at `uri`, if there is one."""
    _get_backend(uri).delete_file(uri)


def _get_backend(uri: str) -> StorageBackend:
    if not is_s3(uri):
        return LocalBackend()
    from summarizer.io.s3_backend import S3Backend  # boto3 takes 0.2 seconds to import.

    return S3Backend()
