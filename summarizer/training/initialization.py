"""A component's network before its first training step: from its base model, or from a bundle."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from summarizer.errors import InputError
from summarizer.models.bundle import Bundle, Component
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.settings import build_settings
from summarizer.training.recipe import TrainingSettings, load_recipe
from summarizer.training.tasks.facts import FactsTask
from summarizer.training.tasks.groups import GroupsTask
from summarizer.training.tasks.protocol import Task
from summarizer.training.tasks.rewriter import RewriterTask
from summarizer.training.tasks.splitter import SplitterTask
from summarizer.training.weights import copy_base_weights, reset_to_base

TASKS: dict[str, type[Task]] = {
    "facts": FactsTask,
    "groups": GroupsTask,
    "rewriter": RewriterTask,
    "splitter": SplitterTask,
}


@dataclass(frozen=True, slots=True)
class Baseline:
    """The `component` that a fine-tuning run starts from, and must match or beat.

    `task` has the component's own recipe. It is the run's task unless the two recipes differ.
    """

    component: Component
    task: Task
    base_weights: dict[str, Tensor]


@dataclass(frozen=True, slots=True, kw_only=True)
class InitialModel:
    """A component's network before its first step, with what it was built from."""

    task: Task
    recipe: dict[str, Any]
    parent: Bundle
    base_weights: dict[str, Tensor]
    baseline: Baseline | None
    fingerprint: dict[str, Any]
    """Identifies the initial weights."""


def initialize_model(
    component_name: str,
    *,
    start_from: str | None,
    from_scratch: bool,
    recipe: str | None,
    bases: Sequence[str],
    has_tags: bool = False,
) -> InitialModel:
    """Build the network of `component_name`. The other parameters are those of `plan_training`.

    Args:
        has_tags: whether the training data has token tags, which a new splitter then predicts.

    Raises:
        InputError: if the weights of `start_from` do not fit the recipe and `from_scratch` is off.
    """
    parent = Bundle.load("facts")
    if start_from:
        start_bundle = Bundle.load(start_from)
        parent = Bundle(parent.components | start_bundle.components, start_bundle.kind)
    if start_from and not recipe:
        tables = _get_fine_tuning_recipe(parent, component_name)
    else:
        tables = load_recipe(recipe or "default")[component_name]
    if component_name == "splitter":
        start_settings = parent.get_component("splitter").recipe["model"]
        tables["model"].pop("syntax", None)
        is_fine_tuning = start_from and not from_scratch
        if start_settings.get("syntax") if is_fine_tuning else has_tags:
            tables["model"]["syntax"] = True
    encoder = parent.get_component("facts") if tables.get("encoder") == {} else None
    if encoder:
        tables["encoder"] = encoder.recipe["model"]

    resolver = PretrainedResolver(bases, parent.get_base_pins())
    torch.manual_seed(build_settings(TrainingSettings, tables["training"]).seed)
    task = TASKS[component_name](tables, resolver)
    base_weights = copy_base_weights(task.network)

    start = parent.get_component(component_name) if start_from else None
    mismatch = start and _find_mismatch(start, task)
    baseline = None
    if start and not from_scratch:
        if mismatch:
            raise InputError(
                f"The {component_name} weights of {start_from} do not fit the recipe: {mismatch}"
                f"{_format_recipe_changes(start.recipe, tables)}. Use a recipe with the same "
                f"network, or pass --from-scratch to train a new {component_name} component and "
                f"take only the others from {start_from}."
            )
        task.network.load_weights(start.weights)
        if _get_inference_tables(start.recipe) == _get_inference_tables(tables):
            baseline = Baseline(start, task, base_weights)
        else:
            start_task = TASKS[component_name](start.recipe, resolver)
            baseline = Baseline(start, start_task, copy_base_weights(start_task.network))
    if encoder and isinstance(task, GroupsTask):
        reset_to_base(task.network, base_weights)
        task.model.facts.load_weights(encoder.weights)

    fingerprint = {
        "from": start and start.checksum,
        # Earlier releases ignored weights that did not fit, and their runs lack this key.
        "from_scratch": True if start and from_scratch and not mismatch else None,
        "encoder": encoder and encoder.checksum,
    }
    return InitialModel(
        task=task,
        recipe=tables,
        parent=parent,
        base_weights=base_weights,
        baseline=baseline,
        fingerprint=fingerprint,
    )


def _get_fine_tuning_recipe(parent: Bundle, component_name: str) -> dict[str, Any]:
    """Return the component's recipe with the default run length: its own was for other data."""
    tables = deepcopy(parent.get_component(component_name).recipe)
    tables["training"].pop("steps", None)
    tables["training"]["epochs"] = load_recipe("default")[component_name]["training"]["epochs"]
    # `groups` has its own copy of a fact model, which only one that the user trained replaces.
    shipped_facts = Bundle.load("facts").get_component("facts")
    has_trained_facts = parent.get_component("facts").checksum != shipped_facts.checksum
    if "encoder" in tables and has_trained_facts and not tables["model"]["train_encoder"]:
        tables["encoder"] = {}
    return tables


def _find_mismatch(component: Component, task: Task) -> str | None:
    """Return why the weights of `component` cannot be loaded into `task`, if they cannot."""
    if component.metadata.get("base_sha256") != task.metadata.get("base_sha256"):
        return "they were trained on another base model"
    if not task.network.matches_shapes(component.weights):
        return "the tensors' names or shapes differ"
    return None


def _get_inference_tables(recipe: dict[str, Any]) -> dict[str, Any]:
    return {name: table for name, table in recipe.items() if name != "training"}


def _format_recipe_changes(saved: dict[str, Any], current: dict[str, Any]) -> str:
    changes = [
        f"{table}.{name} was {saved_value!r}, is now {value!r}"
        for table in ("encoder", "model")
        for name, value in current.get(table, {}).items()
        if (saved_value := saved.get(table, {}).get(name)) != value
    ]
    return f" ({'; '.join(changes)})" if changes else ""
