"""Glob matching one path segment at a time, and the local directory walk that it prunes."""

from __future__ import annotations

import os
import re
import stat
from collections import deque
from dataclasses import dataclass
from fnmatch import fnmatchcase

from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.storage import File

_MARKER_PATTERN = re.compile(
    r"""
    # Hadoop, Spark, Hive and table formats
      _SUCCESS | _temporary | _metadata | _common_metadata | _(committed|started)_(vacuum)?\d+
    | _spark_metadata | _delta_log | _symlink_format_manifest | \.hoodie
    | \.(hive|spark)-staging.* | .*\.crc | .*_\$folder\$
    # Version control and development tools
    | \.(git|gitattributes|gitignore|gitkeep|hg|svn|dvc|venv|idea|vscode|ipynb_checkpoints)
    | __pycache__ | \.(mypy_|pytest_|ruff_)?cache
    # Operating systems and editors' lock files
    | __MACOSX | \._.* | \.DS_Store | \.Trash(es|-\d+)? | \.snapshot | ~\$.* | \.~lock\..* | \.\#.*
    # An atomic write of factsum's that was interrupted
    | \.[\w.-]+\.[0-9a-f]{8}\.tmp
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class GlobState:
    """The progress of a glob along a path. A matched directory matches everything below it.

    Known markers, such as `_SUCCESS` and `.git`, match only a segment that spells them out.

    Attributes:
        segments: the glob, split at "/". With no segments, it matches every path.
        indices: the indices in `segments` that the next name may match.
    """

    segments: tuple[str, ...] = ()
    indices: frozenset[int] = frozenset({0})

    @property
    def is_match(self) -> bool:
        """Whether the path so far matches the whole glob."""
        return len(self.segments) in self._expand_indices()

    def advance(self, name: str) -> GlobState:
        """Return the state after the path segment `name`. No `indices` remain on a mismatch."""
        is_marker = _MARKER_PATTERN.fullmatch(name)
        indices = set()
        for index in self._expand_indices():
            segment = self.segments[index] if index < len(self.segments) else "**"
            if segment == "**":
                if not is_marker:
                    indices.add(index)
            elif name == segment or (not is_marker and fnmatchcase(name, segment)):
                indices.add(index + 1)
        return GlobState(self.segments, frozenset(indices))

    def _expand_indices(self) -> set[int]:
        """Add the index after each `**`, which may match no segment at all."""
        indices = set(self.indices)
        for index, segment in enumerate(self.segments):
            if segment == "**" and index in indices:
                indices.add(index + 1)
        return indices


def list_matching_files(directory: str, glob: GlobState) -> list[File]:
    """List the files below the local or S3 `directory` that `glob` matches, sorted by URI.

    Raises:
        InputError: for a broken link or an unreadable directory that could hide a match.
    """
    if not storage.is_s3(directory):
        return sorted(_walk_directory(directory or "/", glob), key=lambda file: file.uri)
    files = []
    for file in storage.list_files(directory):
        state = glob
        for name in file.uri.removeprefix(f"{directory}/").split("/"):
            state = state.advance(name)
        if state.is_match:
            files.append(file)
    return files


def _walk_directory(root: str, glob: GlobState) -> list[File]:
    files = []
    visited = set()
    pending = deque([(root, glob)])
    while pending:
        directory, state = pending.popleft()
        # Symbolic links can form a cycle, or give one directory two names.
        if (key := (os.path.realpath(directory), state)) in visited:
            continue
        visited.add(key)
        for name in _list_directory(directory):
            child_state = state.advance(name)
            path = os.path.join(directory, name)
            if not child_state.indices or not (status := _stat_target(path)):
                continue
            if stat.S_ISDIR(status.st_mode):
                # Links go last, so that a directory is listed under its real name.
                enqueue = pending.append if os.path.islink(path) else pending.appendleft
                enqueue((path, child_state))
            elif child_state.is_match and (file := storage.stat_file(path)):
                files.append(file)
    return files


def _list_directory(directory: str) -> list[str]:
    try:
        return sorted(os.listdir(directory))
    except (FileNotFoundError, NotADirectoryError):
        _stat_target(directory)  # Raises for a broken link.
        return []
    except OSError as error:
        raise InputError(
            f"Cannot read the directory {directory}: {error.strerror}. "
            "Fix its permissions, or name an input that excludes it."
        ) from None


def _stat_target(path: str) -> os.stat_result | None:
    """Return the status of the target of `path`, or None if `path` does not exist."""
    try:
        return os.stat(path)
    except OSError as error:
        if os.path.islink(path):
            raise InputError(
                f"Cannot read {path}: it is a broken link to {os.readlink(path)!r} "
                f"({error.strerror}). Fix or remove it."
            ) from None
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return None
        raise InputError(f"Cannot read {path}: {error.strerror}. Fix its permissions.") from None
