"""From a pipeline's TOML file to the configs of its steps."""

import difflib
import shlex
import tomllib
from dataclasses import dataclass
from typing import Any, Self

from ray_jobs.commands.configs import (
    EvaluateConfig,
    PipelineConfig,
    PrepareConfig,
    StepConfig,
    SummarizeConfig,
    TrainConfig,
)
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.options import build_config, flatten_config, list_options

HUB_PREFIX = "hf://"
_TABLE_NAMES = ("prepare", "train", "evaluate", "summarize")
# Trained in this order, each from the previous bundle: `groups` reads through the fact model.
_MODEL_BY_COMPONENT = {"facts": "facts", "rewriter": "fusion", "groups": "fusion"}

type Table = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Pipeline:
    """A parsed pipeline file.

    Args:
        out: The directory below which all steps write.
        steps: The steps' configs, in execution order.
        downloads: The input patterns that are on the Hugging Face hub. Steps read their copies.
    """

    out: str
    steps: list[StepConfig]
    downloads: list[str]

    @classmethod
    def read(cls, config: PipelineConfig) -> Self:
        """Read and validate `config.pipeline`. The other options override those of every step."""
        try:
            text = storage.read_bytes(storage.resolve_uri(config.pipeline)).decode("utf-8-sig")
            builder = _StepBuilder(tomllib.loads(text), config)
            return cls(builder.out, builder.build_steps(), builder.downloads)
        except FileNotFoundError, IsADirectoryError:
            raise InputError(f"There is no file at {config.pipeline}. Check the path.") from None
        except ValueError as error:
            cause = str(error).rstrip(".")
            raise InputError(f"Cannot use the pipeline {config.pipeline}: {cause}.") from None


def get_hub_copy_path(output_directory: str, hub_path: str) -> str:
    """Return the path below `output_directory` to which `hub_path` is copied."""
    return f"{output_directory}/hub/{hub_path.removeprefix(HUB_PREFIX)}"


def format_command(step: StepConfig) -> str:
    """Return the shell command that is equivalent to `step`, for display."""
    argv, values = ["factsum", step.command], flatten_config(step)
    for field in list_options(type(step)):
        value = values[field.name]
        if value == field.default:
            continue
        for item in value if field.is_repeatable else [value]:
            if field.option.is_positional:
                argv.append(item)
            else:
                argv.append(field.flag if field.is_boolean else f"{field.flag}={item}")
    return shlex.join(argv)


class _StepBuilder:
    """Builds the steps of one TOML document, and connects each one's output to the next."""

    def __init__(self, document: Table, config: PipelineConfig) -> None:
        if not isinstance(out := document.pop("out", None), str):
            raise InputError('it needs out = "DIRECTORY", above its tables')
        if not document or not set(document) <= set(_TABLE_NAMES):
            raise InputError(
                f"it has {list(document)}, and its tables are {', '.join(_TABLE_NAMES)}"
            )
        self.out = out.rstrip("/")
        self.downloads: list[str] = []
        self._document = document
        self._prepared_paths: dict[str, str] = {}
        self._trained_bundles: dict[str, str] = {}
        overrides = {
            "workers": config.workers,
            "gpus": config.gpus,
            "max_rejects": config.max_rejects,
            "overwrite": config.overwrite or None,
        }
        self._overrides = {name: value for name, value in overrides.items() if value is not None}

    def build_steps(self) -> list[StepConfig]:
        steps: list[StepConfig] = []
        if (table := _pop_table(self._document, "prepare")) is not None:
            steps += self._build_prepare_steps(table)
        if (table := _pop_table(self._document, "train")) is not None:
            steps += self._build_train_steps(table)
        if (table := _pop_table(self._document, "evaluate")) is not None:
            steps.append(self._build_evaluate_step(table))
        if (table := _pop_table(self._document, "summarize")) is not None:
            steps.append(self._build_summarize_step(table))
        return steps

    def _build_prepare_steps(self, table: Table) -> list[PrepareConfig]:
        splits = ["train", "validation"] if "validation" in table else ["train"]
        inputs = {split: self._pop_inputs(table, "prepare", split) for split in splits}
        self._prepared_paths = {split: f"{self.out}/prepared/{split}" for split in splits}
        values = _validate_table(PrepareConfig, table, "prepare")
        return [
            self._build_step(PrepareConfig, values | {"inputs": inputs[split], "out": path})
            for split, path in self._prepared_paths.items()
        ]

    def _build_train_steps(self, table: Table) -> list[TrainConfig]:
        tables = {name: _pop_table(table, name) for name in _MODEL_BY_COMPONENT if name in table}
        if not self._prepared_paths or not tables:
            names = ", ".join(f"[train.{name}]" for name in _MODEL_BY_COMPONENT)
            raise InputError(f"training needs [prepare], and one or more of {names}")
        shared_values = _validate_table(TrainConfig, table, "train")
        steps, previous_bundle = [], None
        for name, component_table in tables.items():
            component_values = _validate_table(TrainConfig, component_table or {}, f"train.{name}")
            values = shared_values | component_values
            if previous_bundle and "start_from" not in component_values:
                # A recipe need not fit the shipped weights that the previous bundle carries.
                values.setdefault("from_scratch", "recipe" in values and "start_from" not in values)
                values["start_from"] = previous_bundle
            if "validation" in values:
                raise InputError(f"validation belongs in [prepare], not in [train.{name}]")
            values |= {
                "part": name,
                "data": (self._prepared_paths["train"],),
                "validation": self._prepared_paths.get("validation"),
                "out": f"{self.out}/models/{name}",
            }
            steps.append(self._build_step(TrainConfig, values))
            previous_bundle = f"{values['out']}/bundle"
            self._trained_bundles[_MODEL_BY_COMPONENT[name]] = previous_bundle
        return steps

    def _build_evaluate_step(self, table: Table) -> EvaluateConfig:
        inputs = self._pop_inputs(table, "evaluate", "inputs")
        values = _validate_table(EvaluateConfig, table, "evaluate")
        names = values.get("models", self._trained_bundles)
        models = tuple(self._trained_bundles.get(name, name) for name in names)
        return self._build_step(EvaluateConfig, values | {"inputs": inputs, "models": models})

    def _build_summarize_step(self, table: Table) -> SummarizeConfig:
        inputs = self._pop_inputs(table, "summarize", "inputs")
        values = _validate_table(SummarizeConfig, table, "summarize")
        name = values.get("model", next(iter(self._trained_bundles), "facts"))
        values |= {
            "inputs": inputs,
            "model": self._trained_bundles.get(name, name),
            "out": f"{self.out}/summaries",
        }
        return self._build_step(SummarizeConfig, values)

    def _build_step[T: StepConfig](self, config_class: type[T], values: Table) -> T:
        try:
            return build_config(config_class, values | self._overrides)
        except InputError as error:
            raise InputError(f"in [{config_class.command}]: {error}") from None

    def _pop_inputs(self, table: Table, table_name: str, key: str) -> tuple[str, ...]:
        value = table.pop(key, [])
        paths = value if isinstance(value, list) else [value]
        if not paths or not all(isinstance(path, str) for path in paths):
            raise InputError(f'[{table_name}] needs {key} = "PATH", or a list of paths')
        self.downloads += [path for path in paths if path.startswith(HUB_PREFIX)]
        return tuple(
            get_hub_copy_path(self.out, path) if path.startswith(HUB_PREFIX) else path
            for path in paths
        )


def _pop_table(parent: Table, name: str) -> Table | None:
    table = parent.pop(name, None)
    if not isinstance(table, dict | None):
        raise InputError(f"{name} must be a table")
    if table and "out" in table:
        raise InputError(f"[{name}] cannot set out, which is derived from the top-level out")
    return table


def _validate_table(config_class: type[StepConfig], table: Table, table_name: str) -> Table:
    """Return the validated values of `table`, by the field names of `config_class`."""
    fields = {
        field.key: field for field in list_options(config_class) if not field.option.is_positional
    }
    values = {}
    for key, value in table.items():
        if (field := fields.get(key.replace("-", "_"))) is None:
            matches = difflib.get_close_matches(key, fields, n=1)
            hint = f"the closest is {matches[0]}" if matches else f"it takes {', '.join(fields)}"
            raise InputError(f"[{table_name}] has the unknown key {key}; {hint}")
        try:
            values[field.name] = field.validate_value(value)
        except InputError as error:
            raise InputError(f"in [{table_name}], {key}: {error}") from None
    return values
