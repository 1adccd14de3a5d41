"""The options that all jobs share: how to read the input, and which resources to use."""

from dataclasses import dataclass
from typing import Annotated

from summarizer.corpus.options import InputOptions
from summarizer.errors import InputError
from summarizer.options import Option, parse_fraction, parse_non_negative_int, parse_positive_int

WORKERS_OPTION = Option("maximum worker count", "N", parse_positive_int)
GPUS_OPTION = Option("GPU count; default: all that Ray has", "N", parse_non_negative_int)
DRY_RUN_OPTION = Option("describe the work without doing it")
REFERENCE_FIELD_OPTION = Option("default: highlights or summary", "F")


def _parse_input_format(text: str) -> str:
    from summarizer.corpus.formats.registry import FORMATS  # Not imported for `--help`.

    if text not in FORMATS:
        raise InputError(f"{text!r} is not one of {', '.join(FORMATS)}")
    return text


@dataclass(frozen=True, slots=True, kw_only=True)
class JobConfig:
    """The options of `summarize`, `prepare`, `train` and `evaluate` alike."""

    text_field: Annotated[str | None, Option("default: text or article", "F")] = None
    id_field: Annotated[str | None, Option("default: id, else file and row number", "F")] = None
    reference_field: Annotated[str | None, REFERENCE_FIELD_OPTION] = None
    input_format: Annotated[
        str | None,
        Option(
            "txt, jsonl, csv, ...; default: by file extension, txt for stdin",
            "FORMAT",
            _parse_input_format,
        ),
    ] = None
    encoding: Annotated[str | None, Option("of the input; default: utf-8", "NAME")] = None
    limit: Annotated[int | None, Option("read only the first N rows", "N", parse_positive_int)] = (
        None
    )
    max_rejects: Annotated[
        float, Option("fail above this reject rate (default: 0.05)", "FRACTION", parse_fraction)
    ] = 0.05
    workers: Annotated[int | None, WORKERS_OPTION] = None
    gpus: Annotated[int | None, GPUS_OPTION] = None
    dry_run: Annotated[bool, DRY_RUN_OPTION] = False

    def __post_init__(self) -> None:
        self.get_input_options()  # Validates `encoding`.

    def get_input_options(self) -> InputOptions:
        """Return `encoding` and `input_format` as the readers take them."""
        return InputOptions(encoding=self.encoding, input_format=self.input_format)
