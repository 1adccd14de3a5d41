"""The summary options that a kind of model cannot apply."""

from summarizer.errors import InputError
from summarizer.options import SummaryOptions


def check_model_options(
    kind: str, options: SummaryOptions, *, has_record_queries: bool = False
) -> None:
    """Raise InputError if a model of `kind` (facts, fusion or lead) would ignore an option.

    Args:
        has_record_queries: whether each input row has a query, instead of `options`.
    """
    if options.scores and kind != "facts":
        raise InputError(f"The model {kind} does not score facts. For scores, use the model facts.")
    if (has_record_queries or options.query is not None) and kind == "lead":
        raise InputError(
            "The model lead takes the first sentences, whatever the query. Use facts or fusion."
        )
