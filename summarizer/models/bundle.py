"""A model bundle: one safetensors file for each trained component, described by `bundle.json`."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.metadata import read_metadata, write_metadata
from summarizer.runtime.pretrained import BasePin

SHIPPED_DIRECTORY = Path(__file__).parents[1] / "weights" / "default"
COMPONENTS_BY_KIND: dict[str, tuple[str, ...]] = {
    "facts": ("facts",),
    "fusion": ("groups", "rewriter"),
}
"""The components that each kind of model runs after the splitter."""


class CorruptBundleError(InputError):
    """A bundle with missing, modified or inconsistent files."""

    @classmethod
    def from_cause(cls, model: str | os.PathLike[str], cause: str) -> Self:
        """Build the error for the bundle at `model`. `cause` is a clause without a period."""
        return cls(f"The model bundle at {model} is damaged: {cause}. Copy or train it again.")


@dataclass(frozen=True, slots=True)
class Component:
    """One trained network of a bundle."""

    weights: bytes
    """The content of a safetensors file."""
    metadata: dict[str, Any]
    """The recipe, the base model's pin, the training data and the validation scores."""

    @property
    def checksum(self) -> str:
        """The SHA-256 of `weights`."""
        return hashlib.sha256(self.weights).hexdigest()

    @property
    def recipe(self) -> dict[str, Any]:
        return self.metadata.get("recipe", {})

    @property
    def fingerprint(self) -> str:
        """A string that is equal for two components only if they give the same results.

        Job manifests store it, so its value must not change for an existing bundle.
        """
        settings = {name: table for name, table in self.recipe.items() if name != "training"}
        base_checksums = " ".join(BasePin.from_metadata(self.metadata).checksums.values())
        return f"{self.checksum} {base_checksums or None} {settings}"


@dataclass(frozen=True, slots=True)
class Bundle:
    """The trained components of a model, by name."""

    components: dict[str, Component]
    kind: str = "facts"
    """The model that the bundle runs: a key of `COMPONENTS_BY_KIND`."""

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Self:
        """Read and verify the bundle `model`: a shipped name, a directory or an `s3://` URI."""
        directory = storage.resolve_uri(SHIPPED_DIRECTORY if model in COMPONENTS_BY_KIND else model)
        manifest = read_metadata(f"{directory}/bundle.json")
        if manifest is None:
            raise InputError(
                f"There is no model bundle at {model}. Specify facts, fusion, lead, or a directory "
                "that contains bundle.json, such as RUN/bundle after `factsum train`."
            )
        try:
            components = {}
            for name, metadata in manifest["parts"].items():
                expected_checksum = metadata.pop("sha256")
                weights = storage.read_bytes(f"{directory}/{name}.safetensors")
                components[name] = Component(weights, metadata)
                if components[name].checksum != expected_checksum:
                    cause = f"{name}.safetensors does not match its checksum"
                    raise CorruptBundleError.from_cause(model, cause)
        except FileNotFoundError:
            raise CorruptBundleError.from_cause(model, f"{name}.safetensors is missing") from None
        except (KeyError, AttributeError, TypeError):
            cause = "bundle.json does not list its parts"
            raise CorruptBundleError.from_cause(model, cause) from None
        kind = model if model in COMPONENTS_BY_KIND else manifest.get("kind", "facts")
        if not isinstance(kind, str) or kind not in COMPONENTS_BY_KIND:
            cause = f"its kind is {kind!r}, not {' or '.join(COMPONENTS_BY_KIND)}"
            raise CorruptBundleError.from_cause(model, cause)
        return cls(components, kind)

    def get_component(self, name: str) -> Component:
        """Return the component `name`, or raise InputError if the bundle lacks it."""
        if name not in self.components:
            raise InputError(f"The bundle has no {name} part. Add it with `factsum train {name}`.")
        return self.components[name]

    def get_base_pins(self) -> dict[str, BasePin]:
        """Map each base model name in the recipes to the pin of the first component to use it."""
        pins: dict[str, BasePin] = {}
        for component in self.components.values():
            for table in component.recipe.values():
                if "base" in table:
                    pins.setdefault(table["base"], BasePin.from_metadata(component.metadata))
        return pins

    def save(self, directory: str) -> None:
        """Write the weights and then `bundle.json` to `directory`, a path or an `s3://` URI."""
        entries = {}
        for name, component in self.components.items():
            storage.write_atomic(f"{directory}/{name}.safetensors", component.weights)
            entries[name] = {"sha256": component.checksum} | component.metadata
        write_metadata(f"{directory}/bundle.json", {"kind": self.kind, "parts": entries})
