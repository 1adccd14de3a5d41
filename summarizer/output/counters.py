"""How a stage's counters are stored and reported.

A counter is named `GROUP/NAME`, as in `flags/not_english`. A name without a group is a count of
`fusion`'s guard. Each of the two kinds has its own manifest key and sidecar directory.
"""

from collections import Counter
from collections.abc import Mapping

COUNTER_KEYS = ("guard", "counters")
FLAG_COUNTER_PREFIX = "flags/"


def partition_counters(counters: Counter[str]) -> dict[str, dict[str, int]]:
    """Return `counters` divided among `COUNTER_KEYS`, each in descending order of count."""
    partitions: dict[str, dict[str, int]] = {key: {} for key in COUNTER_KEYS}
    for name, count in counters.most_common():
        partitions["counters" if "/" in name else "guard"][name] = count
    return partitions


def format_flag_counts(counters: Mapping[str, int]) -> str:
    """Return the number of summaries with each flag in `counters`; "" if there are none."""
    counts = [
        f"{count:,} {name.removeprefix(FLAG_COUNTER_PREFIX)}"
        for name, count in sorted(counters.items())
        if name.startswith(FLAG_COUNTER_PREFIX)
    ]
    return f"Flagged: {', '.join(counts)}." if counts else ""


def format_guard_rate(counters: Mapping[str, int]) -> str:
    """Return the share of sentences that the guard replaced; "" if `counters` has no sentences."""
    replaced_count, sentence_count = counters.get("replaced", 0), counters.get("sentences", 0)
    if not sentence_count:
        return ""
    return (
        f"The guard replaced {replaced_count:,} of {sentence_count:,} sentences with extracted "
        f"text ({replaced_count / sentence_count:.1%})."
    )
