"""From a split document to its summary, with the fact model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from summarizer.models.facts.layout import SummaryLayout
from summarizer.models.facts.scoring import Scores, score_documents
from summarizer.models.facts.sections import SectionTokenizer
from summarizer.models.facts.selection import select_by_overlap, select_top_facts
from summarizer.models.facts.settings import SelectionSettings
from summarizer.models.length import choose_limit
from summarizer.options import SummaryOptions
from summarizer.runtime.engine import Engine
from summarizer.summary import ScoredFact, Span, Summary, Unit
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.document import Document


@dataclass(frozen=True, slots=True)
class FactExtractor:
    """Scores documents with `engine`, in batches of up to `max_batch_tokens`, and selects."""

    tokenizer: SectionTokenizer
    engine: Engine
    selection: SelectionSettings
    max_batch_tokens: int = 0

    def __call__(self, documents: Sequence[Document], options: SummaryOptions) -> list[Summary]:
        all_scores = score_documents(documents, self.tokenizer, self.engine, self.max_batch_tokens)
        return [
            extract_summary(document, scores, self.selection, options)
            for document, scores in zip(documents, all_scores, strict=True)
        ]


def extract_summary(
    document: Document,
    scores: Scores,
    settings: SelectionSettings,
    options: SummaryOptions,
    graph: SegmentGraph | None = None,
) -> Summary:
    """Select from `document` by its `scores`, under the rule in `settings` and the `options`.

    A group of documents passes its own `graph`.
    """
    if settings.rule == "top_facts":
        spans = select_top_facts(document, scores, settings, options)
        text = "\n".join(" ".join(document.text[start:end].split()) for start, end in spans)
    else:
        graph = graph or SegmentGraph(document, whole_sentences=options.whole_sentences)
        layout = SummaryLayout(graph, choose_limit(document, options))
        selected = select_by_overlap(layout, scores, settings, options.query)
        text, spans = layout.render_text(selected), list(layout.find_unit_spans(selected))
    units = [
        Unit(
            document.text[start:end],
            round(float(scores.fact_probabilities[document.find_fact_index(start)]), 4),
            [Span(start, end)],
        )
        for start, end in spans
    ]
    scored_facts = _build_scored_facts(document, scores) if options.scores else []
    return Summary(text, units, scores=scored_facts)


def _build_scored_facts(document: Document, scores: Scores) -> list[ScoredFact]:
    """A model that reads only the first section gives the facts after it a score of 0."""
    probabilities = chain(scores.fact_probabilities.tolist(), repeat(0.0))
    return [
        ScoredFact(*document.to_source_span(fact.start, fact.end), index, round(probability, 4))
        for fact, index, probability in zip(
            document.facts, document.sentence_indices, probabilities, strict=False
        )
    ]
