"""Precision of the reference and speaker rules, against labelled data.

    python -m benchmarks.faithfulness DATA [--model facts] [--show]

DATA holds gap.parquet and domains/{dialogues,meetings}/test.parquet.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from summarizer import Summarizer
from summarizer.display.highlighting import map_units_to_lines
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.rendering import render_lines

# These corpora have one turn a line, so the true speaker needs none of the product's rules.
# A role in parentheses is not part of the printed label.
_TURN_LABEL = re.compile(r"([^:(\n]+?)(?: \([^:\n]*)?:")


def evaluate_antecedents(model: Summarizer, path: Path, show: bool = False) -> Counter[str]:
    """Count the GAP pronouns that the rules would replace by a name, and the correct names.

    GAP labels two candidates. A third name is `unlabelled` if neither of them is the antecedent.
    """
    counts: Counter[str] = Counter()
    for row in pq.read_table(path).to_pylist():
        counts["pronouns"] += 1
        graph = SegmentGraph(model.splitter.split(row["text"]))
        pronoun = int(graph.document.tokens.starts.searchsorted(row["pronoun_offset"]))
        antecedents = [key for key in "ab" if row[f"{key}_coref"]]
        segment_index = graph.find_segment(pronoun)
        passage = graph.compute_passage(segment_index)
        if antecedents and graph.is_selectable(segment_index, passage):
            printed = set(re.findall(r"\w+", " ".join(render_lines(graph, passage))))
            counts["selectable"] += 1
            counts["printed_with_antecedent"] += bool(
                printed.intersection(re.findall(r"\w+", row[antecedents[0]]))
            )
        for reference in (r for references in graph.references.values() for r in references):
            if not reference.is_pronoun:
                continue
            if graph.text.starts[reference.tokens.start] != row["pronoun_offset"]:
                continue
            name = graph.text.get_text(reference.person.tokens)
            named = [key for key in "ab" if set(name.split()) & set(row[key].split())]
            if not named and not antecedents:
                outcome = "unlabelled"
            else:
                outcome = "correct" if named == antecedents else "wrong"
            counts[outcome] += 1
            if show and outcome != "correct":
                print(outcome, name, row, "", sep="\n")
    return counts


def evaluate_speakers(model: Summarizer, path: Path) -> Counter[str]:
    """Count the summary lines of transcripts, and those that lack their own speaker's label."""
    counts: Counter[str] = Counter()
    for text in pq.read_table(path)["text"].to_pylist():
        summary = model.summarize(text)
        lines = summary.text.split("\n")
        line_indices = map_units_to_lines(summary.text, [unit.text for unit in summary.units])
        wrong_lines = set()
        for unit, line_index in zip(summary.units, line_indices, strict=True):
            label = _TURN_LABEL.match(text, text.rfind("\n", 0, unit.spans[0].start) + 1)
            if label and not lines[line_index].startswith(f"{label[1]}:"):
                wrong_lines.add(line_index)
        counts.update(lines=len(lines), wrong=len(wrong_lines))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="facts")
    parser.add_argument("--show", action="store_true", help="print each wrong antecedent")
    args = parser.parse_args()
    model = Summarizer.load(args.model, threads=1)
    print("gap", dict(evaluate_antecedents(model, args.data / "gap.parquet", args.show)))
    for domain in ("dialogues", "meetings"):
        print(domain, dict(evaluate_speakers(model, args.data / f"domains/{domain}/test.parquet")))


if __name__ == "__main__":
    main()
