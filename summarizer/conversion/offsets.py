"""Moving the offsets of results from a converted document's prose to its source."""

from dataclasses import replace

from summarizer.summary import Span, Summary, Unit
from summarizer.text.document import Document, Sentence


def map_summary_to_source(summary: Summary, document: Document) -> Summary:
    """Return `summary` with its `source` set, and its spans counted in `document.source`."""
    if not document.structure:
        return replace(summary, source=document.text)
    return replace(
        summary,
        units=[map_unit_to_source(unit, document) for unit in summary.units],
        source=document.source,
        is_source_extracted=document.structure.is_extracted,
    )


def map_unit_to_source(unit: Unit, document: Document) -> Unit:
    """Map the spans of `unit` in `document`. An extracted unit's text becomes its source span."""
    spans = [Span(*document.to_source_span(span.start, span.end)) for span in unit.spans]
    is_extracted = [unit.text] == [document.text[span.start : span.end] for span in unit.spans]
    text = document.source[spans[0].start : spans[0].end] if is_extracted else unit.text
    return replace(unit, text=text, spans=spans)


def map_sentences_to_source(document: Document) -> list[Sentence]:
    """Return the sentences of `document`, with offsets that count in `document.source`."""
    sentences = []
    for sentence in document.sentences:
        facts = []
        for fact in sentence.facts:
            start, end = document.to_source_span(fact.start, fact.end)
            facts.append(replace(fact, start=start, end=end))
        start, end = document.to_source_span(sentence.start, sentence.end)
        sentences.append(replace(sentence, start=start, end=end, facts=facts))
    return sentences
