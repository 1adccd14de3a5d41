"""Builds the factory of the `fusion` model from a bundle's `groups` and `rewriter` components."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch

from summarizer.models.bundle import Bundle, Component
from summarizer.models.facts.sections import SectionTokenizer
from summarizer.models.fusion.fuser import Fuser
from summarizer.models.fusion.grouping import Grouper
from summarizer.models.fusion.model import GroupModel
from summarizer.models.fusion.pointer import Pointer
from summarizer.models.fusion.requests import Rewrite, RewriteRequest
from summarizer.models.fusion.rewriter import Rewriter
from summarizer.models.fusion.seq2seq import RewriterModel
from summarizer.models.fusion.settings import GroupingSettings, GroupsRecipe, read_rewriter_settings
from summarizer.models.fusion.tokenizing import LineTokenizer
from summarizer.runtime.engine import Engine, Precision
from summarizer.runtime.factories import Factory, RuntimeOptions, create_engine_factory
from summarizer.runtime.network import Network, get_torch_device, has_bf16
from summarizer.runtime.pretrained import BasePin, PretrainedModel, PretrainedResolver

# In bf16 on a CPU, torch caches a kernel and its buffers for each of the last 1,024 shapes.
# Decoding rarely repeats a shape, and those caches would hold 300 MB.
_KERNEL_CACHE_VARIABLES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")


@dataclass(frozen=True, slots=True)
class GrouperFactory:
    """Creates a `Grouper`."""

    tokenizer: SectionTokenizer
    engine_factory: Factory[Engine]
    pointer: Pointer
    settings: GroupingSettings

    def create(self, threads: int | None) -> Grouper:
        engine = self.engine_factory.create(threads)
        return Grouper(self.tokenizer, engine, self.pointer, self.settings)


@dataclass(frozen=True, slots=True)
class RewriterFactory:
    """Moves `rewriter` to the process's device.

    The rewriter has no int8 implementation: for int8 it uses bf16 if the device supports it.
    """

    rewriter: Rewriter
    precision: Precision
    gpu: bool

    def create(self, threads: int | None) -> Rewriter:
        device = get_torch_device(self.gpu, threads)
        for name in _KERNEL_CACHE_VARIABLES:
            os.environ.setdefault(name, "64")
        dtype = torch.bfloat16 if self.precision != "fp32" and has_bf16(device) else torch.float32
        return replace(self.rewriter, model=self.rewriter.model.to(device, dtype))


@dataclass(frozen=True, slots=True)
class FuserFactory:
    """Creates a `Fuser`."""

    grouper_factory: GrouperFactory
    rewriter_factory: Factory[Callable[[Sequence[RewriteRequest]], list[Rewrite]]]
    unconstrained: bool
    guard: bool

    def create(self, threads: int | None) -> Fuser:
        grouper = self.grouper_factory.create(threads)
        return Fuser(grouper, self.rewriter_factory.create(threads), self.unconstrained, self.guard)


@dataclass(frozen=True, slots=True)
class _LoadedNetworkSource:
    network: Network
    cache_key: str

    def get_cache_key(self) -> str:
        return self.cache_key

    def load_network(self) -> Network:
        return self.network


def create_fuser_factory(bundle: Bundle, options: RuntimeOptions) -> FuserFactory:
    """Load the `groups` and `rewriter` components of `bundle`, to run with `options`."""
    grouper_factory = _create_grouper_factory(bundle.get_component("groups"), options)
    rewriter = _load_rewriter(bundle.get_component("rewriter"), options)
    factory = RewriterFactory(rewriter, options.precision, gpu=options.placement is not None)
    return FuserFactory(
        grouper_factory,
        options.placement.wrap_factory(factory) if options.placement else factory,
        rewriter.decoding.free,
        options.guard,
    )


def _create_grouper_factory(component: Component, options: RuntimeOptions) -> GrouperFactory:
    recipe = GroupsRecipe.from_recipe(component.recipe)
    base = _resolve_base(recipe.encoder.base, component, options)
    network = GroupModel(base, recipe).load_weights(component.weights)
    source = _LoadedNetworkSource(network, f"{component.fingerprint} {base.pin.checksums}")
    return GrouperFactory(
        network.facts.section_tokenizer,
        create_engine_factory("groups", source, options.precision, options.placement),
        network.copy_pointer_to_cpu(),
        recipe.grouping,
    )


def _load_rewriter(component: Component, options: RuntimeOptions) -> Rewriter:
    settings, decoding = read_rewriter_settings(component.recipe)
    base = _resolve_base(settings.base, component, options)
    model = RewriterModel(base, settings).load_weights(component.weights).merge_adapter()
    if options.precision != "fp32":
        model.bfloat16()  # Halves the bytes to transfer and to store on each node.
    return Rewriter(model, LineTokenizer(base.read_tokenizer_json(), settings), settings, decoding)


def _resolve_base(name: str, component: Component, options: RuntimeOptions) -> PretrainedModel:
    pins = {name: BasePin.from_metadata(component.metadata)}
    return PretrainedResolver(options.bases, pins).resolve(name)
