"""Versioned JSON metadata files, and the checks on a directory that one of them describes."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.local import get_temporary_file_target

FORMAT_VERSION = 3


def write_metadata(uri: str, content: dict[str, Any]) -> None:
    """Write `content` and the current format version to `uri`, atomically."""
    storage.write_atomic(uri, _encode_metadata(content, indent=2))


def create_metadata(uri: str, content: dict[str, Any], *, indent: int | None = 2) -> bool:
    """Write `content` unless `uri` exists. Return whether `uri` now holds `content`."""
    return storage.write_if_absent(uri, _encode_metadata(content, indent))


def _encode_metadata(content: dict[str, Any], indent: int | None) -> bytes:
    return f"{json.dumps({'format_version': FORMAT_VERSION} | content, indent=indent)}\n".encode()


def read_metadata(uri: str) -> dict[str, Any] | None:
    """Return the content of `uri` without its format version, or None if it does not exist."""
    return read_versioned_metadata(uri)[0]


def read_versioned_metadata(uri: str) -> tuple[dict[str, Any] | None, int]:
    """Return the content and format version of `uri`; None and the current version if absent."""
    try:
        content = json.loads(storage.read_bytes(uri))
        version = int(content.pop("format_version"))
    except (FileNotFoundError, NotADirectoryError):
        return None, FORMAT_VERSION
    except InputError:
        raise
    except (ValueError, AttributeError, KeyError, TypeError):
        raise InputError(
            f"{uri} is damaged, or was not written by factsum. Restore it, or use another "
            "directory."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{uri} has format version {version}, and this factsum reads up to "
            f"{FORMAT_VERSION}. Upgrade factsum."
        )
    return content, version


def load_existing_manifest(
    directory: str, manifest_name: str, patterns: Sequence[str]
) -> dict[str, Any] | None:
    """Return the manifest of a directory that is about to be written to, or None if it has none.

    Args:
        directory: the output directory, which need not exist.
        manifest_name: the manifest's file name.
        patterns: regular expressions for the relative names that the run writes. A directory
            that has such a file and no manifest is refused.
    """
    if storage.is_file(directory):
        raise InputError(f"{directory} is a file. Specify an output directory.")
    manifest = read_metadata(f"{directory}/{manifest_name}")
    if manifest is None:
        check_files_are_listed(directory, list_managed_files(directory, patterns), [])
    return manifest


def list_managed_files(directory: str, patterns: Sequence[str]) -> list[str]:
    """Return the relative names in `directory` that match `patterns`, in pattern order."""
    names = storage.list_relative_names(directory)
    return [name for pattern in patterns for name in names if re.fullmatch(pattern, name)]


def check_files_are_listed(
    directory: str, present_names: Iterable[str], listed_names: Iterable[str]
) -> None:
    """Refuse a `directory` in which one of `present_names` is not among `listed_names`.

    Such a file has a name that is reserved for output, so a run could replace it or read it as
    a result.
    """
    if unlisted_names := set(present_names).difference(listed_names):
        raise InputError(
            f"{directory} holds {min(unlisted_names)}, which factsum did not write. Move it, or "
            "write to another directory."
        )


def delete_listed_files(directory: str, names: Sequence[str]) -> None:
    """Delete the files `names` of `directory` in order, and their leftover temporary files."""
    present_names = set(storage.list_relative_names(directory))
    for name in names:
        if name in present_names:
            storage.delete_file(f"{directory}/{name}")
    delete_temporary_files(directory, names)


def delete_temporary_files(directory: str, names: Iterable[str]) -> None:
    """Delete what a killed process left in `directory` while it was writing one of `names`."""
    target_names = set(names)
    for name in storage.list_relative_names(directory):
        if get_temporary_file_target(name) in target_names:
            storage.delete_file(f"{directory}/{name}")


def find_changed_settings(*, saved: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """Return the keys whose values differ between the `saved` and `current` fingerprints."""
    current = json.loads(json.dumps(current))
    return [name for name in saved | current if saved.get(name) != current.get(name)]


def check_same_settings(directory: str, *, saved: dict[str, Any], current: dict[str, Any]) -> None:
    """Refuse to resume in `directory` if the `saved` fingerprint is not the `current` one."""
    changes = [
        f"{name} was {saved.get(name)!r}, is now {current.get(name)!r}"
        for name in find_changed_settings(saved=saved, current=current)
    ]
    if changes:
        raise InputError(
            f"{directory} holds a run with other settings ({'; '.join(changes)}). Only the "
            "settings and the factsum release that began it can resume it. To start again, write "
            "to a new directory or pass --overwrite."
        )
