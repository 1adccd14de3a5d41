"""Builds the factory of the `facts` model. torch is imported only if no export is cached."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from summarizer.models.bundle import Bundle, Component
from summarizer.models.facts.extractor import FactExtractor
from summarizer.models.facts.scoring import GPU_BATCH_TOKENS
from summarizer.models.facts.sections import SectionTokenizer
from summarizer.models.facts.settings import ModelSettings, SelectionSettings, read_settings
from summarizer.runtime.cache import get_or_create_cached
from summarizer.runtime.engine import Engine
from summarizer.runtime.factories import Factory, RuntimeOptions, create_engine_factory
from summarizer.runtime.pretrained import BasePin, PretrainedResolver

if TYPE_CHECKING:
    from summarizer.runtime.network import Network


@dataclass(frozen=True, slots=True)
class FactExtractorFactory:
    """Creates a `FactExtractor`."""

    tokenizer: SectionTokenizer
    engine_factory: Factory[Engine]
    selection: SelectionSettings
    max_batch_tokens: int

    def create(self, threads: int | None) -> FactExtractor:
        engine = self.engine_factory.create(threads)
        return FactExtractor(self.tokenizer, engine, self.selection, self.max_batch_tokens)


@dataclass(frozen=True, slots=True)
class _FactModelSource:
    component: Component
    settings: ModelSettings
    resolver: PretrainedResolver

    def get_cache_key(self) -> str:
        return f"{self.component.fingerprint} {self.resolver.get_cache_key(self.settings.base)}"

    def load_network(self) -> Network:
        from summarizer.models.facts.model import FactModel

        base = self.resolver.resolve(self.settings.base)
        return FactModel(base, self.settings).load_weights(self.component.weights)


def create_fact_extractor_factory(bundle: Bundle, options: RuntimeOptions) -> FactExtractorFactory:
    """Load the `facts` component of `bundle`, to run with `options`."""
    component = bundle.get_component("facts")
    settings, selection = read_settings(component.recipe)
    pin = BasePin.from_metadata(component.metadata)
    resolver = PretrainedResolver(options.bases, {settings.base: pin})
    tokenizer_json = get_or_create_cached(
        f"tokenizer {resolver.get_cache_key(settings.base)}",
        lambda: resolver.resolve(settings.base).read_tokenizer_json(),
    )
    source = _FactModelSource(component, settings, resolver)
    return FactExtractorFactory(
        SectionTokenizer(tokenizer_json, settings),
        create_engine_factory("facts", source, options.precision, options.placement),
        selection,
        GPU_BATCH_TOKENS if options.placement else 0,
    )
