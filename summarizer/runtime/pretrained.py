"""Locating and verifying the pretrained base models, on the Hugging Face hub or in directories."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from summarizer.errors import InputError

log = logging.getLogger(__name__)

_CHECKSUM_KEYS = {
    "model.safetensors": "base_sha256",
    "config.json": "base_config_sha256",
    "tokenizer.json": "base_tokenizer_sha256",
}
"""The files of a base model, and the keys of their checksums in `bundle.json`."""


@dataclass(frozen=True, slots=True)
class BasePin:
    """The exact version of a base model. Older bundles record only the weights' checksum."""

    checksums: dict[str, str] = field(default_factory=dict)
    """SHA-256 digests by file name."""
    revision: str | None = None
    """The commit hash on the hub. None if unknown, as for a model trained from a directory."""

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        """Read the pin from a component's `metadata`."""
        checksums = {
            name: str(metadata[key]) for name, key in _CHECKSUM_KEYS.items() if metadata.get(key)
        }
        return cls(checksums, metadata.get("base_revision"))

    def to_metadata(self) -> dict[str, Any]:
        """Return the entries to store in a component's metadata."""
        metadata = {_CHECKSUM_KEYS[name]: digest for name, digest in self.checksums.items()}
        return metadata | ({"base_revision": self.revision} if self.revision else {})


@dataclass(frozen=True, slots=True)
class PretrainedModel:
    """A verified local copy of a base model."""

    directory: Path
    pin: BasePin

    def read_tokenizer_json(self) -> bytes:
        return (self.directory / "tokenizer.json").read_bytes()


class PretrainedResolver:
    """Resolves the base model names in recipes to verified local directories.

    Args:
        search_directories: locations to use instead of the names. The checksums in `pins`
            determine which location holds which model.
        pins: the required version of each model, by name. Any version of another is accepted.
    """

    def __init__(
        self, search_directories: Sequence[str] = (), pins: Mapping[str, BasePin] | None = None
    ) -> None:
        self._search_directories = search_directories
        self._pins = pins or {}
        self._resolved: dict[str, PretrainedModel] = {}

    def resolve(self, name: str) -> PretrainedModel:
        """Return the model `name`. The hub is contacted only if its files are not cached.

        Raises:
            InputError: if the model cannot be fetched, or no location matches its pin.
        """
        if name not in self._resolved:
            self._resolved[name] = self._find_matching_model(name)
        return self._resolved[name]

    def get_cache_key(self, name: str) -> str:
        """Return a string that identifies the files of the model `name`.

        Search directories are always verified, so a wrong one is refused even if the cache makes
        its files unnecessary. Without them, the pin identifies the model and no file is read.
        """
        pin = self._pins.get(name, BasePin())
        if self._search_directories or not pin.checksums:
            pin = self.resolve(name).pin
        return " ".join(pin.checksums.values())

    def _find_matching_model(self, name: str) -> PretrainedModel:
        expected = self._pins.get(name, BasePin())
        candidates = {
            location: _locate_model(location, expected.revision if location == name else None)
            for location in self._search_directories or [name]
        }
        mismatches = []
        for location, (directory, revision) in candidates.items():
            checksums = {file: _compute_checksum(directory / file) for file in _CHECKSUM_KEYS}
            files = [
                file for file, digest in expected.checksums.items() if checksums[file] != digest
            ]
            if not files:
                # The revision is recorded for `name`, so that of another repository is invalid.
                revision = revision if location == name else expected.revision
                return PretrainedModel(directory, BasePin(checksums, revision))
            mismatches.append(f"{location} differs in {', '.join(files)}")
        version = f" at revision {expected.revision}" if expected.revision else ""
        raise InputError(
            f"{' or '.join(candidates)} is not the base model that the bundle was trained on, "
            f"{name}{version}: {'; '.join(mismatches)}. Pass a directory that contains that model "
            "to --base, which can be repeated."
        )


def import_transformers() -> Any:
    """Import and return transformers, with its warnings and progress bars disabled."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _locate_model(location: str, revision: str | None) -> tuple[Path, str | None]:
    """Return the local directory of `location`, and its commit hash if it is from the hub."""
    if not Path(location).is_dir():
        directory = _download_snapshot(location, revision)
        return directory, directory.name
    for file in _CHECKSUM_KEYS:
        if not Path(location, file).is_file():
            raise InputError(
                f"The base model {location} lacks {file}. It needs {', '.join(_CHECKSUM_KEYS)}."
            )
    return Path(location), None


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download_snapshot(name: str, revision: str | None) -> Path:
    """Return the hub cache's snapshot directory, whose name is the commit hash."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(name, file, revision=revision) for file in _CHECKSUM_KEYS]
        if all(isinstance(path, str) for path in paths):
            return Path(str(paths[0])).parent
        log.info("Fetching %s from the Hugging Face hub.", name)
        for file in _CHECKSUM_KEYS:
            directory = Path(hf_hub_download(name, file, revision=revision)).parent
            revision = directory.name  # All files must come from one commit.
    except Exception as error:  # The hub client's errors share no base class.
        version = f" at revision {revision}" if revision else ""
        raise InputError(
            f"Cannot fetch the base model {name}{version} ({type(error).__name__}). Check the name "
            "and the network, or pass a directory that contains the model to --base."
        ) from error
    return directory
