"""The public Python interface."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any, Literal, Unpack, overload

from summarizer.batching import BATCH_SIZE
from summarizer.conversion.markup import convert_markup
from summarizer.conversion.offsets import map_sentences_to_source, map_summary_to_source
from summarizer.errors import InputError
from summarizer.models.facts.group import extract_group_summary
from summarizer.models.registry import Extractor, ModelConfig
from summarizer.options import SummaryKeywords, SummaryOptions
from summarizer.runtime.factories import LOCAL_GPU, DevicePlacement, Factory
from summarizer.summary import NOT_ENGLISH, OVER_BUDGET, ScoredFact, Summary
from summarizer.text.containers import check_sentence_list, iterate_texts
from summarizer.text.document import Document, Sentence, Splitter, Text
from summarizer.text.segmentation.multilingual import MultilingualSplitter


class Summarizer:
    """Summarizes texts in the current process. Create one with `Summarizer.load()`.

    Args:
        splitter: segments a text into sentences and facts.
        extractor: builds summaries from segmented documents.
        origin: the factory and thread count that created both, from which a pickle recreates them.
    """

    def __init__(
        self,
        splitter: Splitter,
        extractor: Extractor,
        origin: tuple[SummarizerFactory, int | None] | None = None,
    ) -> None:
        self.splitter = splitter
        self.extractor = extractor
        self._origin = origin

    def __reduce__(self) -> tuple[Any, ...]:
        if self._origin is None:
            return Summarizer, (self.splitter, self.extractor)
        return SummarizerFactory.create, self._origin

    @staticmethod
    def load(
        model: str | Path = "facts",
        *,
        device: Literal["cpu", "cuda"] = "cpu",
        precision: str = "auto",
        threads: int | None = None,
        base: str | Path | Sequence[str | Path] | None = None,
        guard: bool = True,
    ) -> Summarizer:
        """Load a model.

        Args:
            model: "facts", "fusion", "lead", or the directory or `s3://` URI of a bundle.
            device: "cpu" or "cuda".
            precision: "int8", "bf16", "fp32", or "auto" for the fastest on `device`.
            threads: the maximum number of inference threads. None uses every core.
            base: a directory with the bundle's pretrained base model, to use instead of the
                Hugging Face hub. `fusion` has two base models, so it takes a list.
            guard: if False, `fusion` does not check rewritten sentences against the source.

        Raises:
            InputError: if an argument is invalid, or the bundle or its base model is unusable.
        """
        if device not in ("cpu", "cuda"):
            raise InputError(f"Unknown device {device!r}. Choose cpu or cuda.")
        config = ModelConfig.from_name_or_path(
            model, precision=precision, bases=base or (), guard=guard
        )
        placement = LOCAL_GPU if device == "cuda" else None
        return create_summarizer_factory(config, placement).create(threads)

    def summarize(
        self,
        text: Text,
        **options: Unpack[SummaryKeywords],
    ) -> Summary:
        """Summarize one text. Without a length limit, the model chooses the length.

        Args:
            text: a string, or a list of sentences whose boundaries are preserved.
            options: see `SummaryKeywords`.

        Raises:
            InputError: if `text` has nothing to summarize, or the limit is invalid.
        """
        return next(self._generate_summaries([text], SummaryOptions(**options)))

    def summarize_file(self, path: str | Path, **options: Unpack[SummaryKeywords]) -> Summary:
        """Summarize a file that holds one document, such as a PDF or a web page.

        Args:
            path: a local path or an `s3://` URI. Its extension gives the format.
            options: see `SummaryKeywords`.

        Raises:
            InputError: if the file is missing, unreadable, or not one document.
        """
        from summarizer.corpus.document_file import read_document_file

        return self.summarize(read_document_file(str(path)), **options)

    @overload
    def summarize_many(
        self,
        texts: Iterable[Text],
        *,
        errors: Literal["raise"] = ...,
        **options: Unpack[SummaryKeywords],
    ) -> Iterator[Summary]: ...

    @overload
    def summarize_many(
        self,
        texts: Iterable[Text],
        *,
        errors: Literal["return"],
        **options: Unpack[SummaryKeywords],
    ) -> Iterator[Summary | InputError]: ...

    def summarize_many(
        self, texts: Iterable[Text], *, errors: str = "raise", **options: Unpack[SummaryKeywords]
    ) -> Iterator[Summary | InputError]:
        """Summarize `texts` lazily, in batches and in order.

        Args:
            texts: an iterable of texts, such as a pandas Series. Each is as for `summarize`.
            errors: with "return", an unusable text yields its `InputError` instead of raising it.
            options: see `SummaryKeywords`. They apply to each summary.

        Raises:
            InputError: when iteration reaches a text with nothing to summarize.
        """
        if errors not in ("raise", "return"):
            raise InputError(f"errors must be 'raise' or 'return', not {errors!r}.")
        generate = self._generate_summaries if errors == "raise" else self._generate_results
        return generate(iterate_texts(texts), SummaryOptions(**options))

    def summarize_group(self, texts: Iterable[Text], **options: Unpack[SummaryKeywords]) -> Summary:
        """Write one summary of several documents, which does not depend on their order.

        Each span is a `GroupSpan`, whose `document_index` is an index into `texts`.

        Args:
            texts: the documents, each as for `summarize`.
            options: see `SummaryKeywords`. A length limit applies to the whole summary.

        Raises:
            InputError: if a text has nothing to summarize, or the model is `lead` or `fusion`.
        """
        summary_options, documents = SummaryOptions(**options).resolve_tokenizer(), []
        for index, text in enumerate(iterate_texts(texts)):
            try:
                documents.append(self._split_text(text, summary_options))
            except InputError as error:
                raise InputError(f"Document {index}: {error}") from None
        summary, concatenation = extract_group_summary(self.extractor, documents, summary_options)
        return _add_flags(summary, concatenation, summary_options)

    def score(self, text: Text, *, markup: str = "auto") -> list[ScoredFact]:
        """Return every fact of `text` in source order, with the model's score.

        Args:
            text: as for `summarize`.
            markup: see `SummaryKeywords`.

        Raises:
            InputError: if `text` has nothing to summarize, or the model does not score facts.
        """
        return self.summarize(text, scores=True, markup=markup).scores

    def split(self, text: Text, *, markup: str = "auto") -> list[Sentence]:
        """Segment `text` into sentences and their facts. Both arguments are as for `summarize`."""
        return map_sentences_to_source(self._split_text(text, SummaryOptions(markup=markup)))

    def _split_text(self, text: Text, options: SummaryOptions) -> Document:
        check_sentence_list(text)
        return self.splitter.split(convert_markup(text, options.markup))

    def _generate_summaries(
        self, texts: Iterable[Text], options: SummaryOptions
    ) -> Iterator[Summary]:
        for result in self._generate_results(texts, options):
            if isinstance(result, InputError):
                raise result
            yield result

    def _generate_results(
        self, texts: Iterable[Text], options: SummaryOptions
    ) -> Iterator[Summary | InputError]:
        options = options.resolve_tokenizer()
        for batch in batched(texts, BATCH_SIZE):
            documents: list[Document] = []
            errors: dict[int, InputError] = {}
            for index, text in enumerate(batch):
                try:
                    documents.append(self._split_text(text, options))
                except InputError as error:
                    errors[index] = error
            summaries = self._summarize_documents(documents, options)
            for index in range(len(batch)):
                yield errors.get(index) or next(summaries)

    def _summarize_documents(
        self, documents: list[Document], options: SummaryOptions
    ) -> Iterator[Summary]:
        for document, summary in zip(documents, self.extractor(documents, options), strict=True):
            yield map_summary_to_source(_add_flags(summary, document, options), document)


def _add_flags(summary: Summary, document: Document, options: SummaryOptions) -> Summary:
    fits = options.compute_limit(document).allows_text(summary.text, len(summary.units))
    conditions = {NOT_ENGLISH: not document.is_english, OVER_BUDGET: not fits}
    return replace(summary, flags=[flag for flag, is_set in conditions.items() if is_set])


@dataclass(frozen=True, slots=True)
class SummarizerFactory:
    """Creates a `Summarizer` in a worker, without access to the bundle or the hub."""

    splitter_factory: Factory[Splitter]
    extractor_factory: Factory[Extractor]

    def create(self, threads: int | None) -> Summarizer:
        splitter = MultilingualSplitter(self.splitter_factory.create(threads))
        return Summarizer(splitter, self.extractor_factory.create(threads), (self, threads))


def create_summarizer_factory(
    model: ModelConfig, placement: DevicePlacement | None = None
) -> SummarizerFactory:
    """Load the networks of `model` into a picklable factory.

    Args:
        model: the model and its runtime options.
        placement: runs the networks on a GPU. None runs them on the worker's CPU.
    """
    return SummarizerFactory(
        model.create_splitter_factory(), model.create_extractor_factory(placement)
    )
