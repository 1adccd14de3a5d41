"""Checks on a sequence of steps, made before the first of them runs."""

import glob
import os
from collections.abc import Sequence

from ray_jobs.commands.configs import (
    EvaluateConfig,
    PrepareConfig,
    StepConfig,
    SummarizeConfig,
    TrainConfig,
)
from ray_jobs.execution.cluster import check_cluster
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.models.bundle import COMPONENTS_BY_KIND
from summarizer.training.recipe import load_recipe

_SHIPPED_MODELS = (*COMPONENTS_BY_KIND, "lead")
_SHIPPED_RECIPES = ("default", "paper")


class MissingPathError(InputError):
    """A step reads a path that does not exist. The only argument is the path."""

    def __str__(self) -> str:
        return f"There is nothing at {self.args[0]}. Check the path."


def get_input_paths(step: StepConfig) -> list[str]:
    """Return every path that `step` reads. Shipped models and recipes are names, not paths."""
    paths: list[str | None]
    models: Sequence[str | None]
    match step:
        case SummarizeConfig():
            paths, models = [*step.inputs, *step.inference.base], [step.model]
        case PrepareConfig():
            paths, models = [*step.inputs], [step.model]
        case EvaluateConfig():
            paths, models = [*step.inputs, *step.summaries, *step.inference.base], step.models
        case TrainConfig():
            recipe = None if step.recipe in _SHIPPED_RECIPES else step.recipe
            paths, models = [*step.data, step.validation, *step.base, recipe], [step.start_from]
    paths += (model for model in models if model not in _SHIPPED_MODELS)
    return [path for path in paths if path]


def check_steps(steps: Sequence[StepConfig], output_directory: str | None) -> None:
    """Check the paths, recipes and GPU requests of `steps`.

    Paths below `output_directory` need not exist, since earlier steps write them.

    Raises:
        MissingPathError: If a local path does not exist.
        InputError: If a recipe is invalid, or the cluster cannot run the steps.
    """
    for path in (path for step in steps for path in get_input_paths(step)):
        uri = storage.resolve_uri(path)
        exists = storage.is_s3(uri) or os.path.exists(uri) or glob.glob(uri, recursive=True)
        if not exists and not (output_directory and path.startswith(f"{output_directory}/")):
            raise MissingPathError(path)
    for step in steps:
        if isinstance(step, TrainConfig) and step.recipe:
            load_recipe(step.recipe)
    gpu_count = max((step.job.gpus or 0 for step in steps), default=0)
    check_cluster(reads=[], writes=[output_directory] if output_directory else [], gpus=gpu_count)
