"""Each command's frozen config. The parser and the pipeline keys are derived from these classes.

They are apart from the `run_*` functions so that `--help` imports no model code.
"""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from ray_jobs.execution.job_config import (
    DRY_RUN_OPTION,
    GPUS_OPTION,
    REFERENCE_FIELD_OPTION,
    WORKERS_OPTION,
    JobConfig,
)
from summarizer.errors import InputError
from summarizer.options import Option, SummaryOptions, parse_fraction, parse_positive_int

STANDARD_INPUT = "-"
SUBMITTABLE_COMMANDS = ("summarize", "prepare", "train", "evaluate", "run")

_INPUTS = Option("file, directory, glob or s3:// URI", "INPUT", is_positional=True)
_OVERWRITE = Option("start from scratch; default: resume")
_BASE = Option("a local base model instead of the hub's; fusion has two", "DIR")
_QUERY_FIELD = Option("the field that holds each row's query", "F")
_ADDRESS = Option("of Ray's dashboard; default: http://127.0.0.1:8265", "URL")


def _create_out_option(help: str, metavar: str = "OUT") -> Option:
    return Option(help, metavar, short_flag="-o")


def _reject_standard_input(paths: tuple[str | None, ...]) -> None:
    if STANDARD_INPUT in paths:
        raise InputError("A job has no standard input (-). Pass file paths.")


def _validate_query_field(query_field: str | None, options: SummaryOptions) -> None:
    if query_field is not None and options.query is not None:
        raise InputError("Set only one of --query and --query-field.")
    if query_field == "":
        raise InputError("--query-field is empty. Pass the name of a field.")


@dataclass(frozen=True, slots=True, kw_only=True)
class InferenceOptions:
    """How to run a model, for `summarize` and `evaluate`."""

    precision: Annotated[
        str,
        Option(
            "default: the fastest that the hardware supports",
            choices=("auto", "int8", "bf16", "fp32"),
        ),
    ] = "auto"
    base: Annotated[tuple[str, ...], _BASE] = ()
    no_guard: Annotated[bool, Option("let fusion print rewritten sentences unchecked")] = False


@dataclass(frozen=True, slots=True, kw_only=True)
class SummarizeConfig:
    """Summarize documents: in this process, or with -o on Ray."""

    command: ClassVar[str] = "summarize"
    example: ClassVar[str] = "s3://news/2026/ -o s3://news/summaries --words 60"

    inputs: Annotated[tuple[str, ...], _INPUTS]
    out: Annotated[str | None, _create_out_option("directory or s3:// prefix for part files")] = (
        None
    )
    overwrite: Annotated[bool, _OVERWRITE] = False
    model: Annotated[str, Option("facts (default), fusion, lead, or a bundle")] = "facts"
    format: Annotated[
        str | None,
        Option(
            "of part files (default: parquet); without -o, jsonl and csv print whole rows",
            choices=("parquet", "jsonl", "csv"),
        ),
    ] = None
    keep: Annotated[
        tuple[str, ...], Option("copy a field to the output, or all with '*'; repeatable", "F")
    ] = ()
    query_field: Annotated[str | None, _QUERY_FIELD] = None
    summary: SummaryOptions = field(default_factory=SummaryOptions)
    inference: InferenceOptions = field(default_factory=InferenceOptions)
    job: JobConfig = field(default_factory=JobConfig)

    def __post_init__(self) -> None:
        _validate_query_field(self.query_field, self.summary)
        if STANDARD_INPUT in self.inputs and (self.out is not None or len(self.inputs) > 1):
            raise InputError("- reads standard input. Pass it as the only input, and without -o.")
        if self.out is not None:
            return
        if self.format == "parquet":
            raise InputError("Parquet cannot be printed. Add -o OUT, or use --format jsonl or csv.")
        if self.job.dry_run:
            raise InputError("--dry-run describes a job. Add -o OUT, which will not be written.")
        if self.summary.scores and self.format is None:
            raise InputError("--scores adds a column to output rows. Add -o OUT or --format jsonl.")
        if self.keep and self.format is None:
            raise InputError("--keep copies fields to output rows. Add -o OUT or --format jsonl.")


@dataclass(frozen=True, slots=True, kw_only=True)
class PrepareConfig:
    """Segment and label documents that have references, for training."""

    command: ClassVar[str] = "prepare"
    example: ClassVar[str] = "pairs.jsonl -o prepared"

    inputs: Annotated[tuple[str, ...], _INPUTS]
    out: Annotated[str, _create_out_option("directory or s3:// prefix for the prepared data")]
    overwrite: Annotated[bool, _OVERWRITE] = False
    parser: Annotated[str, Option("builtin (default), stanza, spacy or spacy:MODEL")] = "builtin"
    model: Annotated[str, Option("the bundle that supplies the builtin splitter")] = "facts"
    job: JobConfig = field(default_factory=JobConfig)

    def __post_init__(self) -> None:
        _reject_standard_input(self.inputs)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainConfig:
    """Train one component of a model, and write a whole bundle to RUN/bundle."""

    command: ClassVar[str] = "train"
    example: ClassVar[str] = "facts pairs.jsonl -o run --from facts"

    part: Annotated[
        str,
        Option(
            "the component to train",
            choices=("facts", "groups", "rewriter", "splitter"),
            is_positional=True,
        ),
    ]
    data: Annotated[
        tuple[str, ...],
        Option("documents with references, prepared or not", "DATA", is_positional=True),
    ]
    out: Annotated[
        str, _create_out_option("directory or s3:// prefix for checkpoints and the bundle", "RUN")
    ]
    overwrite: Annotated[bool, _OVERWRITE] = False
    validation: Annotated[str | None, Option("default: 5% of DATA is held out", "DATA")] = None
    start_from: Annotated[
        str | None,
        Option(
            "fine-tune this bundle (or the shipped facts or fusion) and keep its other components",
            "MODEL",
            key="from",
        ),
    ] = None
    from_scratch: Annotated[
        bool, Option("train from the base model; --from supplies only the other components")
    ] = False
    recipe: Annotated[
        str | None, Option("default, paper or a TOML file; with --from, the bundle's")
    ] = None
    base: Annotated[tuple[str, ...], _BASE] = ()
    steps: Annotated[int | None, Option("default: the recipe's", "N", parse_positive_int)] = None
    job: JobConfig = field(default_factory=JobConfig)

    def __post_init__(self) -> None:
        _reject_standard_input((*self.data, self.validation))


@dataclass(frozen=True, slots=True, kw_only=True)
class EvaluateConfig:
    """Score summaries by ROUGE, beside the lead baselines."""

    command: ClassVar[str] = "evaluate"
    example: ClassVar[str] = "test.parquet --model facts --model run/bundle"

    inputs: Annotated[tuple[str, ...], _INPUTS]
    models: Annotated[
        tuple[str, ...], Option("repeatable; default: facts", "MODEL", key="model")
    ] = ()
    summaries: Annotated[
        tuple[str, ...], Option("an output of factsum summarize; repeatable", "OUT")
    ] = ()
    by: Annotated[str | None, Option("also report each value of a field separately", "FIELD")] = (
        None
    )
    json: Annotated[bool, Option("print JSON instead of tables")] = False
    query_field: Annotated[str | None, _QUERY_FIELD] = None
    summary: SummaryOptions = field(default_factory=SummaryOptions)
    inference: InferenceOptions = field(default_factory=InferenceOptions)
    job: JobConfig = field(default_factory=JobConfig)

    def __post_init__(self) -> None:
        _reject_standard_input(self.inputs)
        _validate_query_field(self.query_field, self.summary)
        if self.summary.scores:
            raise InputError("--scores adds a column to summaries, and evaluate writes none.")


@dataclass(frozen=True, slots=True, kw_only=True)
class PipelineConfig:
    """Prepare, train, evaluate and summarize, as a TOML file specifies."""

    command: ClassVar[str] = "run"
    example: ClassVar[str] = "pipeline.toml"

    pipeline: Annotated[str, Option("the pipeline file", "PIPELINE.toml", is_positional=True)]
    overwrite: Annotated[bool, _OVERWRITE] = False
    max_rejects: Annotated[float | None, Option("for every step", "FRACTION", parse_fraction)] = (
        None
    )
    workers: Annotated[int | None, WORKERS_OPTION] = None
    gpus: Annotated[int | None, GPUS_OPTION] = None
    dry_run: Annotated[bool, DRY_RUN_OPTION] = False


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportConfig:
    """Write an HTML page about a job's summaries, with highlighted articles."""

    command: ClassVar[str] = "report"
    example: ClassVar[str] = "s3://news/summaries -o page.html"

    summaries: Annotated[str, Option("an output of factsum summarize", "OUT", is_positional=True)]
    out: Annotated[str, _create_out_option("the file to write", "PAGE.html")]
    reference_field: Annotated[str | None, REFERENCE_FIELD_OPTION] = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SubmitConfig:
    """Run a command on a cluster, through the Ray Jobs API."""

    command: ClassVar[str] = "submit"
    example: ClassVar[str] = (
        "--address http://head:8265 -- summarize s3://news/2026/ -o s3://news/out"
    )

    argv: Annotated[
        tuple[str, ...],
        Option(f"after --: {', '.join(SUBMITTABLE_COMMANDS)}", "COMMAND", is_positional=True),
    ]
    detach: Annotated[bool, Option("print the job's name and exit")] = False
    address: Annotated[str | None, _ADDRESS] = None


@dataclass(frozen=True, slots=True, kw_only=True)
class StatusConfig:
    """Show a job's progress, while it runs or afterwards."""

    command: ClassVar[str] = "status"
    example: ClassVar[str] = "s3://news/summaries"

    subject: Annotated[
        str,
        Option(
            "an output of summarize or prepare, or a submitted job", "OUT|JOB", is_positional=True
        ),
    ]
    address: Annotated[str | None, _ADDRESS] = None


@dataclass(frozen=True, slots=True, kw_only=True)
class StopConfig:
    """Stop a submitted job."""

    command: ClassVar[str] = "stop"
    example: ClassVar[str] = "factsum-5c1e07d2a9b4 --address http://head:8265"

    job: Annotated[str, Option("the name that submit printed", "JOB", is_positional=True)]
    address: Annotated[str | None, _ADDRESS] = None


type StepConfig = SummarizeConfig | PrepareConfig | TrainConfig | EvaluateConfig
"""A command that can be a pipeline's step."""
type CommandConfig = (
    StepConfig | PipelineConfig | ReportConfig | SubmitConfig | StatusConfig | StopConfig
)

CONFIG_CLASSES: tuple[type[CommandConfig], ...] = (
    SummarizeConfig,
    PrepareConfig,
    TrainConfig,
    EvaluateConfig,
    PipelineConfig,
    ReportConfig,
    SubmitConfig,
    StatusConfig,
    StopConfig,
)
