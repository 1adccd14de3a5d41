"""Resolves a model name to a bundle, and a bundle to factories.

Loading has two phases. The first runs once on the driver, reads the bundle and possibly the hub,
and returns a picklable `Factory`. The second is `Factory.create`, which each worker calls.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from summarizer.errors import InputError
from summarizer.models.bundle import COMPONENTS_BY_KIND, Bundle, CorruptBundleError
from summarizer.models.facts.loading import create_fact_extractor_factory
from summarizer.models.facts.settings import read_settings
from summarizer.models.fusion.settings import GroupsRecipe, read_rewriter_settings
from summarizer.models.lead import LeadFactory
from summarizer.models.splitters import (
    ParserFactory,
    create_neural_splitter_factory,
    find_fallback_tagger,
    read_splitter_settings,
)
from summarizer.options import SummaryOptions
from summarizer.runtime.engine import Precision, resolve_precision
from summarizer.runtime.factories import DevicePlacement, Factory, RuntimeOptions
from summarizer.summary import Summary
from summarizer.text.document import Document, Splitter
from summarizer.text.version import RULES_VERSION


class Extractor(Protocol):
    """A summarization model that takes segmented documents."""

    def __call__(self, documents: Sequence[Document], options: SummaryOptions, /) -> list[Summary]:
        """Return one summary for each of `documents`, as `options` specify."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelConfig:
    """A validated bundle with the user's runtime options. It holds no instantiated network."""

    name: str
    """A shipped model name, or the location of the bundle."""
    bundle: Bundle
    precision: str = "auto"
    bases: Sequence[str] = ()
    """Directories to search for the base models, instead of the names in the bundle."""
    guard: bool = True
    """Whether `fusion` checks rewritten sentences against the source."""

    @classmethod
    def from_name_or_path(
        cls,
        name: str | Path,
        *,
        precision: str = "auto",
        bases: str | Path | Sequence[str | Path] = (),
        guard: bool = True,
    ) -> Self:
        """Read and validate a model's bundle.

        Args:
            name: "facts", "fusion", "lead", or the directory or `s3://` URI of a bundle.
            precision: "auto", "int8", "bf16" or "fp32".
            bases: one or more directories with base models.
            guard: whether `fusion` checks rewritten sentences.
        """
        resolve_precision(precision, gpu=False)
        bundle = Bundle.load("facts" if name == "lead" else name)
        name = name if isinstance(name, str) else str(name.absolute())
        try:
            _validate_settings(bundle)
        except InputError as error:
            raise CorruptBundleError.from_cause(name, str(error).rstrip(".")) from None
        directories = list(map(str, [bases] if isinstance(bases, str | Path) else bases))
        return cls(name=name, bundle=bundle, precision=precision, bases=directories, guard=guard)

    def get_fingerprint(self, *, gpu: bool) -> dict[str, str | int | bool]:
        """Return everything that determines the summaries, regardless of the bundle's location.

        Args:
            gpu: whether the networks run on GPUs, which determines what "auto" resolves to.
        """
        is_lead = self.name == "lead"
        names = ["splitter"] if is_lead else ["splitter", *COMPONENTS_BY_KIND[self.bundle.kind]]
        combined = " ".join(self.bundle.get_component(name).fingerprint for name in names)
        if tagger := find_fallback_tagger(self.bundle.get_component("splitter")):
            combined += f" {tagger.fingerprint}"
        digest = hashlib.sha256(combined.encode()).hexdigest()[:16]
        splitter_precision = self._resolve_splitter_precision()
        precision = splitter_precision if is_lead else resolve_precision(self.precision, gpu=gpu)
        fingerprint: dict[str, str | int | bool] = {
            "model": f"lead-{digest}" if is_lead else digest,
            "precision": precision,
            "rules_version": RULES_VERSION,
        }
        # "auto" on a GPU pairs bf16 with an int8 splitter, and an explicit "bf16" with an fp32 one.
        if splitter_precision == "int8" and precision != "int8":
            fingerprint["splitter_precision"] = splitter_precision
        if self.bundle.kind == "fusion":
            fingerprint["guard"] = self.guard
        return fingerprint

    def create_splitter_factory(self, parser: str | None = None) -> Factory[Splitter]:
        """Return a factory for the splitter that `parser` names. None selects the model's."""
        if parser is None and self.name != "lead":
            component = self.bundle.get_component(COMPONENTS_BY_KIND[self.bundle.kind][0])
            if component.recipe.get("encoder", component.recipe["model"])["keep_parser"]:
                parser = component.metadata["data"]["parser"]
        if parser is None or parser == "builtin":
            return create_neural_splitter_factory(
                self.bundle.get_component("splitter"), self._resolve_splitter_precision()
            )
        factory = ParserFactory(parser)
        factory.create(None)  # A parser that is not installed must fail here, not in a worker.
        return factory

    def create_extractor_factory(
        self, placement: DevicePlacement | None = None
    ) -> Factory[Extractor]:
        """Return a factory for the model. With `placement`, its networks run on a GPU."""
        if self.name == "lead":
            return LeadFactory()
        options = RuntimeOptions(
            bases=self.bases,
            precision=resolve_precision(self.precision, gpu=placement is not None),
            placement=placement,
            guard=self.guard,
        )
        if self.bundle.kind == "facts":
            return create_fact_extractor_factory(self.bundle, options)
        # This imports torch, which `facts` does not need once its export is cached.
        from summarizer.models.fusion.loading import create_fuser_factory

        return create_fuser_factory(self.bundle, options)

    def _resolve_splitter_precision(self) -> Precision:
        """The splitter is too small to benefit from a GPU or from bf16."""
        return "int8" if resolve_precision(self.precision, gpu=False) == "int8" else "fp32"


def _validate_settings(bundle: Bundle) -> None:
    read_splitter_settings(bundle.get_component("splitter"))
    if bundle.kind == "facts":
        read_settings(bundle.get_component("facts").recipe)
    else:
        GroupsRecipe.from_recipe(bundle.get_component("groups").recipe)
        read_rewriter_settings(bundle.get_component("rewriter").recipe)
