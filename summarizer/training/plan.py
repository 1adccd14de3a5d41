"""Everything that a training run needs, validated and loaded before any worker starts."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.metadata import check_same_settings
from summarizer.models.bundle import COMPONENTS_BY_KIND, Bundle, Component
from summarizer.settings import build_settings
from summarizer.training.checkpoints import Checkpoints
from summarizer.training.data import Examples, PreparedData
from summarizer.training.initialization import Baseline, initialize_model
from summarizer.training.recipe import TrainingSettings, load_recipe
from summarizer.training.tasks.protocol import Task

log = logging.getLogger(__name__)

_HELD_OUT_FRACTION = 0.05
_RECIPE_VERSION = 2
"""A run of version 1 has other default epochs, and no base checksums in its fingerprint."""
_VERSION_1_DEFAULT_EPOCHS = {"groups": 0.2, "rewriter": 0.3}


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingPlan:
    """The result of `plan_training`, and the argument of `train`. It is picklable."""

    component_name: str
    task: Task
    recipe: dict[str, Any]
    settings: TrainingSettings
    data: PreparedData
    validation: PreparedData | None
    parent: Bundle
    """Supplies the components that this run does not train."""
    base_weights: dict[str, Tensor]
    """The base model's tensors from which the bundle stores the difference."""
    baseline: Baseline | None
    """None when training from scratch."""
    checkpoints: Checkpoints

    def read_examples(self) -> tuple[Examples, Examples]:
        """Return the training and validation examples. Without `validation`, some are held out."""
        examples, count = self.data.read(), self.settings.validation_documents
        if self.validation:
            return examples, self.validation.read().split_validation(count)[0]
        count = min(count, max(int(len(examples) * _HELD_OUT_FRACTION), 1))
        held_out, training = examples.split_validation(count)
        return training, held_out

    def build_component(self) -> Component:
        """Serialize the network as it is now."""
        metadata = self.task.metadata | {"recipe": self.recipe, "data": self.data.to_metadata()}
        return Component(self.task.network.serialize_weights(self.base_weights), metadata)

    def build_bundle(self, component: Component, scores: dict[str, Any]) -> Bundle:
        """Return the parent bundle with the trained `component`, whose metrics are `scores`."""
        name = self.component_name
        scored = Component(component.weights, component.metadata | {"scores": scores})
        kinds = (kind for kind, names in COMPONENTS_BY_KIND.items() if name in names)
        return Bundle(self.parent.components | {name: scored}, next(kinds, self.parent.kind))


def plan_training(
    part: str,
    data: Sequence[str],
    out: str,
    *,
    validation: str | None = None,
    start_from: str | None = None,
    from_scratch: bool = False,
    recipe: str | None = None,
    bases: Sequence[str] = (),
    steps: int | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> TrainingPlan:
    """Validate a run's inputs, build its network, and initialize or resume its directory.

    Args:
        part: The component to train: `facts`, `groups`, `rewriter` or `splitter`.
        data: Outputs of `factsum prepare`.
        out: The run's directory, local or `s3://`.
        validation: An output of `factsum prepare`. By default, part of `data` is held out.
        start_from: The bundle to fine-tune, which also supplies the other components. Without it,
            training starts from the base model and the other components are the shipped ones.
        from_scratch: Take only the other components from `start_from`.
        recipe: A shipped recipe's name or a TOML file. By default, the recipe of `start_from`,
            or else `default`.
        bases: Directories with the base models, to use instead of the hub.
        steps: Overrides the length of the run.
        overwrite: Delete the files of an existing run instead of resuming it.
        dry_run: Write nothing.

    Raises:
        InputError: if an input is invalid, or `out` holds a run with other settings.
    """
    check_output_directory(out, start_from)
    prepared = PreparedData.open(data)
    held_out = PreparedData.open([validation]) if validation else None
    if prepared.document_count < (1 if held_out else 2):
        raise InputError(
            f"The data has {prepared.document_count} usable documents. Training needs at least "
            "one, and validation another."
        )
    model = initialize_model(
        part,
        start_from=start_from,
        from_scratch=from_scratch,
        recipe=recipe,
        bases=bases,
        has_tags=prepared.has_tags,
    )
    training_table = model.recipe["training"]
    if steps is not None:
        training_table["steps"] = steps

    checkpoints = Checkpoints(storage.resolve_uri(out))
    manifest = checkpoints.read_manifest()
    resumed_manifest = None if overwrite else manifest
    is_version_1 = resumed_manifest is not None and "recipe_version" not in resumed_manifest
    if resumed_manifest and is_version_1:
        _restore_version_1_epochs(part, training_table, resumed_manifest["fingerprint"])
    settings = build_settings(TrainingSettings, training_table)

    fingerprint = {
        "part": part,
        "data": prepared.fingerprint,
        "validation": held_out and held_out.fingerprint,
        **model.fingerprint,
        **({} if is_version_1 else _get_base_checksums(model.task.metadata)),
        **{name: value for table in model.recipe.values() for name, value in table.items()},
    }
    if resumed_manifest:
        saved = resumed_manifest["fingerprint"]
        check_same_settings(checkpoints.directory, saved=saved, current=fingerprint)
    elif not dry_run:
        checkpoints.initialize_run({"recipe_version": _RECIPE_VERSION, "fingerprint": fingerprint})
    return TrainingPlan(
        component_name=part,
        task=model.task,
        recipe=model.recipe,
        settings=settings,
        data=prepared,
        validation=held_out,
        parent=model.parent,
        base_weights=model.base_weights,
        baseline=model.baseline,
        checkpoints=checkpoints,
    )


def check_output_directory(out: str, start_from: str | None) -> None:
    """Refuse a `start_from` that the run in `out` would delete or replace."""
    if start_from is None or start_from in COMPONENTS_BY_KIND:
        return
    run_uri, start_uri = (_resolve_links(storage.resolve_uri(uri)) for uri in (out, start_from))
    if start_uri == f"{run_uri}/bundle" or start_uri.startswith(f"{run_uri}/checkpoints/step-"):
        raise InputError(
            f"--from {start_from} is an output of the run in {out}, which would replace it. "
            "Train into another directory."
        )


def _resolve_links(uri: str) -> str:
    return uri if storage.is_s3(uri) else os.path.realpath(uri)


def _get_base_checksums(metadata: dict[str, Any]) -> dict[str, str]:
    return {name: value for name, value in metadata.items() if name.endswith("_sha256")}


def _restore_version_1_epochs(
    part: str, training_table: dict[str, Any], saved_fingerprint: dict[str, Any]
) -> None:
    """Let a run that began with the former default `epochs` finish on its own schedule."""
    saved_epochs = saved_fingerprint.get("epochs")
    if (
        saved_epochs == _VERSION_1_DEFAULT_EPOCHS.get(part)
        and training_table["epochs"] == load_recipe("default")[part]["training"]["epochs"]
    ):
        training_table["epochs"] = saved_epochs
        if "steps" not in training_table:
            log.warning(
                "This run began with epochs = %s, and keeps that value. To train on all of the "
                "data, pass --overwrite.",
                saved_epochs,
            )
