"""Factories for the two kinds of splitter: a bundle's tagger, and a dependency parser."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from summarizer.models.bundle import Bundle, Component
from summarizer.runtime.engine import Arrays, Engine, Precision
from summarizer.runtime.factories import Factory, create_engine_factory
from summarizer.settings import build_settings
from summarizer.text.document import Splitter
from summarizer.text.segmentation.neural_splitter import NeuralSplitter, SplitterSettings
from summarizer.text.segmentation.parsers import load_parser

if TYPE_CHECKING:
    from summarizer.runtime.network import Network


@dataclass(frozen=True, slots=True)
class ParserFactory:
    """Creates a splitter over the dependency parser `name`, such as "spacy" or "stanza"."""

    name: str

    def create(self, threads: int | None) -> Splitter:
        return load_parser(self.name)


@dataclass(frozen=True, slots=True)
class NeuralSplitterFactory:
    """Creates the builtin splitter."""

    engine_factory: Factory[Engine]
    settings: SplitterSettings

    def create(self, threads: int | None) -> Splitter:
        # The int8 LSTM quantizes each thread's windows with a scale of their own, so with several
        # threads the tags, and then the summary, would depend on the thread count.
        return NeuralSplitter(self.engine_factory.create(1), self.settings)


@dataclass(frozen=True, slots=True)
class _CombinedEngine:
    """Takes the boundary logits from one tagger, and the token tags from another."""

    boundary_engine: Engine
    tag_engine: Engine

    def __call__(self, inputs: Arrays) -> list[NDArray]:
        return [self.boundary_engine(inputs)[0], *self.tag_engine(inputs)[1:]]


@dataclass(frozen=True, slots=True)
class _CombinedEngineFactory:
    boundary_factory: Factory[Engine]
    tag_factory: Factory[Engine]

    def create(self, threads: int | None) -> Engine:
        return _CombinedEngine(
            self.boundary_factory.create(threads), self.tag_factory.create(threads)
        )


@dataclass(frozen=True, slots=True)
class _TaggerSource:
    component: Component

    def get_cache_key(self) -> str:
        return self.component.fingerprint

    def load_network(self) -> Network:
        from summarizer.text.segmentation.tagger import Tagger

        return Tagger(read_splitter_settings(self.component)).load_weights(self.component.weights)


def read_splitter_settings(component: Component) -> SplitterSettings:
    """Validate and return the model settings of the splitter `component`."""
    return build_settings(SplitterSettings, component.recipe.get("model", {}))


def find_fallback_tagger(component: Component) -> Component | None:
    """Return the shipped splitter if `component` predicts no token tags, as in formats 1 and 2.

    Such a bundle keeps its own boundaries, which its other components were trained on.
    """
    if read_splitter_settings(component).syntax:
        return None
    return Bundle.load("facts").get_component("splitter")


def create_neural_splitter_factory(
    component: Component, precision: Precision
) -> NeuralSplitterFactory:
    """Return a factory that runs the splitter `component` on a CPU, in `precision`."""
    engine_factory = create_engine_factory("splitter", _TaggerSource(component), precision, None)
    if tagger := find_fallback_tagger(component):
        tag_factory = create_engine_factory("tagger", _TaggerSource(tagger), precision, None)
        engine_factory = _CombinedEngineFactory(engine_factory, tag_factory)
    return NeuralSplitterFactory(engine_factory, read_splitter_settings(component))
