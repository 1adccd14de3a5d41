"""The lead baseline: a document's first sentences."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from summarizer.models.capabilities import check_model_options
from summarizer.options import SummaryOptions
from summarizer.summary import LengthLimit, Span, Summary, Unit
from summarizer.text.document import Document

LEAD_SENTENCES = 3


class LeadFactory:
    """Creates the lead extractor, which has no network."""

    def create(
        self, threads: int | None
    ) -> Callable[[Sequence[Document], SummaryOptions], list[Summary]]:
        return extract_leads


def extract_leads(documents: Sequence[Document], options: SummaryOptions) -> list[Summary]:
    """Return the lead of each of `documents`, within the limit in `options`."""
    check_model_options("lead", options)
    return [extract_lead(document, options.compute_limit(document)) for document in documents]


def extract_lead(document: Document, limit: LengthLimit) -> Summary:
    """Return the first three sentences of `document`, or as many as `limit` allows (min. 1)."""
    limit = limit if limit.is_capped else LengthLimit(facts=LEAD_SENTENCES)
    sentences = document.sentences[: limit.facts or limit.max_length or 1]
    lines = [" ".join(document.get_text(sentence).split()) for sentence in sentences]
    # Tokens are not additive over lines, so each prefix is measured as a whole.
    count = 1 + bisect_left(
        range(2, len(lines) + 1),
        True,
        key=lambda count: not limit.allows_text("\n".join(lines[:count]), count),
    )
    units = [Unit(document.get_text(s), 1.0, [Span(s.start, s.end)]) for s in sentences[:count]]
    return Summary("\n".join(lines[:count]), units)


def truncate_to_words(document: Document, count: int) -> str:
    """Return the first `count` words of `document`, one sentence per line."""
    lines = []
    for sentence in document.sentences:
        if words := document.get_text(sentence).split()[:count]:
            lines.append(" ".join(words))
        if (count := count - len(words)) <= 0:
            break
    return "\n".join(lines)
