"""User options, each declared once as an annotated field of a frozen dataclass.

The command line's arguments, a pipeline file's keys and their validation are all derived from
these declarations. A field whose type is another dataclass includes that class's options.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Self,
    TypedDict,
    get_args,
    get_origin,
    get_type_hints,
)

from summarizer.errors import InputError
from summarizer.summary import LengthLimit
from summarizer.text.word_count import count_words
from summarizer.token_counter import TokenCounter, load_token_counter

if TYPE_CHECKING:  # `--help` must not import numpy.
    from summarizer.text.document import Document

MARKUP_NAMES = ("auto", "none", "markdown", "html")


def parse_non_negative_int(text: str) -> int:
    """Parse `text` as an integer of 0 or more."""
    if not text.isdecimal():
        raise InputError(f"{text!r} is not a non-negative integer")
    return int(text)


def parse_positive_int(text: str) -> int:
    """Parse `text` as an integer of 1 or more."""
    if not text.isdecimal() or int(text) == 0:
        raise InputError(f"{text!r} is not a positive integer")
    return int(text)


def parse_fraction(text: str) -> float:
    """Parse `text` as a number from 0 to 1."""
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"{text!r} is not a fraction from 0 to 1")


@dataclass(frozen=True, slots=True)
class Option:
    """The `Annotated` metadata of a field that users set.

    A `bool` field is a flag, and a `tuple` field takes several values.

    Args:
        help: The text for `--help`.
        metavar: The value's placeholder in `--help`.
        parse: Converts and validates one value. Raises `InputError`.
        choices: The allowed values, if they are a closed set.
        key: The user-visible name, if it is not the field's name.
        short_flag: A one-letter alternative, such as `-o`.
        is_positional: Whether the command line takes the value without a flag.
    """

    help: str
    metavar: str | None = None
    parse: Callable[[str], Any] = str
    choices: tuple[str, ...] | None = None
    key: str | None = None
    short_flag: str | None = None
    is_positional: bool = False


@dataclass(frozen=True, slots=True)
class OptionField:
    """A dataclass field's `name`, `value_type` and `default`, with its `option` metadata."""

    name: str
    value_type: Any
    default: Any
    option: Option

    @property
    def key(self) -> str:
        return self.option.key or self.name

    @property
    def flag(self) -> str:
        return f"--{self.key.replace('_', '-')}"

    @property
    def is_boolean(self) -> bool:
        return self.value_type is bool

    @property
    def is_repeatable(self) -> bool:
        return get_origin(self.value_type) is tuple

    @property
    def is_required(self) -> bool:
        return self.default is MISSING

    def validate_value(self, value: Any) -> Any:
        """Convert a `value` from a configuration file to the field's type, or raise InputError."""
        if self.is_boolean:
            if not isinstance(value, bool):
                raise InputError(f"{value!r} is not true or false")
            return value
        if self.is_repeatable:
            return tuple(map(self._validate_scalar, value if isinstance(value, list) else [value]))
        return self._validate_scalar(value)

    def _validate_scalar(self, value: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise InputError(f"{value!r} is not a string or a number")
        if self.option.choices and value not in self.option.choices:
            raise InputError(f"{value!r} is not one of {', '.join(self.option.choices)}")
        return self.option.parse(str(value))


def list_options(config_class: Any) -> Iterator[OptionField]:
    """Yield the options of `config_class`, including those of its nested dataclasses."""
    hints = get_type_hints(config_class, include_extras=True)
    for field in fields(config_class):
        if is_dataclass(hints[field.name]):
            yield from list_options(hints[field.name])
        else:
            value_type, option = get_args(hints[field.name])
            yield OptionField(field.name, value_type, field.default, option)


def build_config[T](config_class: type[T], values: Mapping[str, Any]) -> T:
    """Build `config_class` from flat `values` by field name. A missing value takes its default."""
    hints: dict[str, Any] = get_type_hints(config_class)
    arguments = {}
    for name in (field.name for field in fields(config_class)):  # type: ignore[arg-type]
        if is_dataclass(hints[name]):
            arguments[name] = build_config(hints[name], values)
        elif name in values:
            value = values[name]
            arguments[name] = tuple(value) if isinstance(value, list) else value
    return config_class(**arguments)


def flatten_config(config: Any) -> dict[str, Any]:
    """Return the values of `config` by field name. It is the inverse of `build_config`."""
    values: dict[str, Any] = {}
    for field in fields(config):
        value = getattr(config, field.name)
        values |= flatten_config(value) if is_dataclass(value) else {field.name: value}
    return values


class SummaryKeywords(TypedDict, total=False):
    """The fields of `SummaryOptions`, as the keyword arguments of the Python interfaces.

    Attributes:
        facts: the maximum number of units.
        words: the maximum number of words.
        ratio: the maximum share of the text's words, above 0 and up to 1.
        tokens: the maximum number of tokens, as `tokenizer` counts them. Set at most one of
            `facts`, `words`, `ratio` and `tokens`.
        tokenizer: a name on the Hugging Face hub, or a directory that contains `tokenizer.json`.
        query: a question or a topic. What is relevant to it is selected first.
        scores: if True, `Summary.scores` has the score of every fact.
        whole_sentences: if True, no clause is dropped from a sentence.
        markup: what a string is written in: "markdown", "html", "none", or "auto" to detect it.
    """

    facts: int | None
    words: int | None
    ratio: float | None
    tokens: int | None
    tokenizer: str | Path | TokenCounter | None
    query: str | None
    scores: bool
    whole_sentences: bool
    markup: str


@dataclass(frozen=True, slots=True, kw_only=True)
class SummaryOptions:
    """What a summary should be like. Each field is also a key of `SummaryKeywords`.

    A field added here becomes an option of `summarize` and `evaluate`, a key of their pipeline
    tables, and a part of a job's fingerprint.
    """

    facts: Annotated[
        int | None, Option("maximum facts; for fusion, sentences", "N", parse_positive_int)
    ] = None
    words: Annotated[int | None, Option("maximum words", "N", parse_positive_int)] = None
    ratio: Annotated[
        float | None, Option("maximum share of a document's words", "R", parse_fraction)
    ] = None
    tokens: Annotated[
        int | None, Option("maximum tokens, as --tokenizer counts them", "N", parse_positive_int)
    ] = None
    tokenizer: Annotated[
        str | Path | TokenCounter | None, Option("a hub name or a directory", "NAME")
    ] = None
    query: Annotated[str | None, Option("a question or topic to focus on", "TEXT")] = None
    scores: Annotated[bool, Option("add a column with the score of every fact")] = False
    whole_sentences: Annotated[bool, Option("never drop a clause from a sentence")] = False
    markup: Annotated[
        str, Option("markup in a text field or .txt file; default: auto", choices=MARKUP_NAMES)
    ] = "auto"

    def __post_init__(self) -> None:
        budgets = {name: getattr(self, name) for name in ("facts", "words", "ratio", "tokens")}
        budgets = {name: value for name, value in budgets.items() if value is not None}
        if len(budgets) > 1:
            raise InputError(f"Set only one of {' and '.join(budgets)}.")
        for name, value in budgets.items():
            _validate_budget(name, value)
        if (self.tokens is None) != (self.tokenizer is None):
            raise InputError("Set tokens and tokenizer together: the tokenizer counts the tokens.")
        if not isinstance(self.tokenizer, str | Path | TokenCounter | None):
            kind = type(self.tokenizer).__name__
            raise InputError(f"tokenizer must be a hub name or a directory, not {kind}.")
        if self.query is not None:
            validate_query(self.query)
        if self.markup not in MARKUP_NAMES:
            raise InputError(f"markup={self.markup!r} is not one of {', '.join(MARKUP_NAMES)}.")

    def resolve_tokenizer(self) -> Self:
        """Return a copy whose `tokenizer` is loaded, and so needs no hub in another process."""
        return replace(self, tokenizer=self._load_token_counter())

    def compute_limit(self, document: Document) -> LengthLimit:
        """Return the limit that these options set on the summary of `document`."""
        words = self.words
        if self.ratio is not None:
            # In floating point, 0.29 * 100 is just below 29.
            words = int(round(self.ratio * count_words(document.text), 6))
        counter = self._load_token_counter()
        return LengthLimit(facts=self.facts, words=words, tokens=self.tokens, token_counter=counter)

    def to_keywords(self) -> dict[str, Any]:
        """Return the keyword arguments for `Summarizer.summarize_many`."""
        return flatten_config(self)

    def get_fingerprint(self) -> dict[str, Any]:
        """Return the values, with None for each default, as in a job older than the option."""
        defaults, counter = SummaryOptions().to_keywords(), self._load_token_counter()
        values = self.to_keywords() | {"tokenizer": counter and counter.checksum}
        return {name: None if value == defaults[name] else value for name, value in values.items()}

    def _load_token_counter(self) -> TokenCounter | None:
        if isinstance(self.tokenizer, str | Path):
            return load_token_counter(self.tokenizer)
        return self.tokenizer


def validate_query(query: Any) -> str:
    """Return `query`, or raise InputError if it is not a string that has a word."""
    if query is not None and not isinstance(query, str):
        raise InputError(f"The query must be a string, not {type(query).__name__}.")
    if query is None or not any(map(str.isalnum, query)):
        raise InputError("The query is empty: it has no words.")
    return query


def _validate_budget(name: str, value: Any) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if name == "ratio":
        if not (is_number and 0 < value <= 1):
            raise InputError(f"ratio must be above 0 and at most 1, not {value!r}.")
    elif not (is_number and isinstance(value, Integral) and int(value) >= 1):
        raise InputError(f"{name} must be an integer above 0, not {value!r}.")
