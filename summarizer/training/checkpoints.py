"""A training run's directory: the state to resume from, the best checkpoints, and the result."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch

from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.metadata import (
    check_files_are_listed,
    delete_listed_files,
    list_managed_files,
    load_existing_manifest,
    read_metadata,
    write_metadata,
)
from summarizer.models.bundle import Bundle
from summarizer.runtime.network import Network

type History = list[dict[str, Any]]
"""The `step` and the metrics of each validation so far."""

_MANIFEST_NAME = "_train.json"
_STATE_NAME = "checkpoints/last.safetensors"
# Deleted in this order: without bundle.json, what remains is not taken for a bundle.
_BUNDLE_FILE_NAMES = (
    "bundle.json",
    *(f"{name}.safetensors" for name in ("splitter", "facts", "groups", "rewriter")),
)
_BUNDLE_FILE_PATTERN = "|".join(map(re.escape, _BUNDLE_FILE_NAMES))
_RESERVED_NAME_PATTERNS = (
    r"checkpoints/last\.safetensors",
    rf"(?:bundle|checkpoints/step-\d{{6,}})/(?:{_BUNDLE_FILE_PATTERN})",
    r"tensorboard/events\.out\.tfevents\.\d{9}",
)


@dataclass(frozen=True, slots=True)
class Checkpoints:
    """The files of the training run in `directory`, a local path or an `s3://` URI.

    The manifest's `checkpoint_steps` lists each step before any file of that step is written.
    Only files that follow from this list are ever deleted.
    """

    directory: str

    @property
    def is_finished(self) -> bool:
        """Whether the final bundle is complete. Its `bundle.json` is the last file written."""
        return storage.stat_file(f"{self.directory}/bundle/bundle.json") is not None

    def read_manifest(self) -> dict[str, Any] | None:
        """Return the run's manifest, or None if there is no run.

        Raises:
            InputError: if a file that the run did not write has a name that the run could write.
        """
        manifest = load_existing_manifest(self.directory, _MANIFEST_NAME, _RESERVED_NAME_PATTERNS)
        if manifest is not None:
            manifest["checkpoint_steps"] = self._get_steps(manifest)
            names = list_managed_files(self.directory, _RESERVED_NAME_PATTERNS)
            check_files_are_listed(self.directory, names, _list_run_files(manifest))
        return manifest

    def initialize_run(self, manifest: dict[str, Any]) -> None:
        """Delete the files of any previous run, and start a new run with `manifest`."""
        if previous_manifest := self.read_manifest():
            delete_listed_files(self.directory, _list_run_files(previous_manifest))
            for step in previous_manifest["checkpoint_steps"]:
                _remove_if_empty(self.get_bundle_uri(step))
        write_metadata(f"{self.directory}/{_MANIFEST_NAME}", manifest | {"checkpoint_steps": []})

    def register_step(self, step: int) -> None:
        """List `step` in the manifest. Call this before writing its bundle or its event file."""
        manifest = read_metadata(f"{self.directory}/{_MANIFEST_NAME}")
        if manifest is None:
            raise InputError(f"{self.directory}/{_MANIFEST_NAME} was deleted during training.")
        steps = self._get_steps(manifest)
        manifest["checkpoint_steps"] = sorted({*steps, step})
        write_metadata(f"{self.directory}/{_MANIFEST_NAME}", manifest)

    def save_state(
        self, network: Network, optimizer: torch.optim.Optimizer, step: int, history: History
    ) -> None:
        """Save `network`, `optimizer`, `step` and `history` atomically, as one file."""
        progress = bytearray(json.dumps({"step": step, "history": history}).encode())
        tensors = {"progress": torch.frombuffer(progress, dtype=torch.uint8)}
        for name, parameter in network.get_trainable_parameters().items():
            tensors[f"weight/{name}"] = parameter.detach()
            for moment, value in optimizer.state.get(parameter, {}).items():
                tensors[f"{moment}/{name}"] = value
        # cuDNN keeps an LSTM's weights in one buffer, and safetensors refuses shared memory.
        copies = {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}
        storage.write_atomic(f"{self.directory}/{_STATE_NAME}", safetensors.torch.save(copies))

    def load_state(self, network: Network, optimizer: torch.optim.Optimizer) -> tuple[int, History]:
        """Restore any saved state into `network` and `optimizer`. Return its step and history."""
        try:
            tensors = safetensors.torch.load(storage.read_bytes(f"{self.directory}/{_STATE_NAME}"))
        except FileNotFoundError:
            return 0, []
        progress = json.loads(tensors.pop("progress").numpy().tobytes())
        parameters = network.get_trainable_parameters()
        for key, value in tensors.items():
            kind, name = key.split("/")
            parameter = parameters[name]
            if kind == "weight":
                parameter.detach().copy_(value)
            else:
                optimizer.state[parameter][kind] = value.to(parameter.device, copy=True)
        return progress["step"], progress["history"]

    def get_bundle_uri(self, step: int) -> str:
        """Return the directory of the checkpoint bundle of `step`."""
        return f"{self.directory}/{_format_bundle_name(step)}"

    def get_events_uri(self, step: int) -> str:
        """Return the TensorBoard event file of `step`."""
        return f"{self.directory}/{_format_events_name(step)}"

    def prune_bundles(self, history: History, keep_count: int) -> None:
        """Delete the checkpoint bundles of `history`, except the `keep_count` best."""
        steps = [entry["step"] for entry in rank_history(history)[keep_count:]]
        delete_listed_files(self.directory, _list_bundle_files(map(_format_bundle_name, steps)))
        for step in steps:
            _remove_if_empty(self.get_bundle_uri(step))

    def publish_best(self, history: History) -> None:
        """Copy the best checkpoint bundle of `history` to `bundle/`, which finishes the run."""
        best_step = rank_history(history)[0]["step"]
        Bundle.load(self.get_bundle_uri(best_step)).save(f"{self.directory}/bundle")

    def _get_steps(self, manifest: dict[str, Any]) -> list[int]:
        """Formats 1 and 2 do not list their steps, so those are read from the file names."""
        if "checkpoint_steps" in manifest:
            return manifest["checkpoint_steps"]
        names = list_managed_files(self.directory, _RESERVED_NAME_PATTERNS)
        matches = (re.search(r"(?:step-|tfevents\.)(\d+)", name) for name in names)
        return sorted({int(match[1]) for match in matches if match})


def rank_history(history: History) -> History:
    """Return the entries of `history`, best `score` first. On a tie the later step is first."""
    return sorted(history, key=lambda entry: (entry["score"], entry["step"]), reverse=True)


def _format_bundle_name(step: int) -> str:
    return f"checkpoints/step-{step:06d}"


def _format_events_name(step: int) -> str:
    return f"tensorboard/events.out.tfevents.{step:09d}"


def _list_bundle_files(bundle_names: Iterable[str]) -> list[str]:
    return [f"{bundle}/{file}" for bundle in bundle_names for file in _BUNDLE_FILE_NAMES]


def _list_run_files(manifest: dict[str, Any]) -> list[str]:
    steps = manifest["checkpoint_steps"]
    return [
        *_list_bundle_files(["bundle"]),
        _STATE_NAME,
        *_list_bundle_files(map(_format_bundle_name, steps)),
        *map(_format_events_name, steps),
    ]


def _remove_if_empty(directory: str) -> None:
    if not storage.is_s3(directory):
        with suppress(OSError):
            os.rmdir(directory)
