"""Reproduce the experiments of the fact-level paper at a scale that fits two cores.

    python -m benchmarks.paper CNNDM

CNNDM holds train/*.parquet and test.parquet. Repeating the command resumes its training runs.
"""

import argparse
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.paper import tables
from benchmarks.paper.variants import RECIPE, VARIANTS, train_variant
from benchmarks.timing import run_factsum, sample_evenly
from summarizer import Summarizer
from summarizer.training.data import Examples, PreparedData
from summarizer.training.recipe import load_recipe


def prepare_sample(source: Path, count: int, output_directory: Path, *options: str) -> Examples:
    """Run `prepare` with `options` on `count` evenly spaced rows of `source`."""
    if not (sample := output_directory.with_suffix(".parquet")).exists():
        table = pq.read_table(source)
        pq.write_table(table.take(sample_evenly(range(len(table)), count)), sample)
    run_factsum("prepare", sample, "-o", output_directory, *options)
    return PreparedData.open([str(output_directory)]).read()


def run_bert_base_recipe(args: argparse.Namespace) -> None:
    """Run the `paper` recipe, with BERT-base and a dependency parser, through the CLI."""
    work, parser = args.work / "bert-base", ("--parser", args.parser)
    work.mkdir(exist_ok=True)
    prepare_sample(args.cnndm / "train", 32 * args.real_steps, work / "train", *parser)
    prepare_sample(args.cnndm / "validation.parquet", 16, work / "validation", *parser)
    options = ("--recipe", "paper", "--steps", args.real_steps, "--validation", work / "validation")
    # Each training worker needs 7 GB.
    run_factsum("train", "facts", work / "train", "-o", work / "run", "--workers", 1, *options)
    run_factsum("evaluate", work / "validation.parquet", "--model", work / "run/bundle")


def print_tables(args: argparse.Namespace) -> None:
    batch_size = load_recipe(RECIPE)["facts"]["training"]["batch_size"]
    training = prepare_sample(
        args.cnndm / "train", args.steps * batch_size + 1, args.work / "train"
    )
    test = prepare_sample(args.cnndm / "test.parquet", args.test, args.work / "test")
    examples = test.take(range(len(test)))
    selections = tables.select_baselines(examples)
    for index, (name, variant) in enumerate(VARIANTS.items()):
        task = train_variant(variant, f"{args.work}/train", f"{args.work}/{index}", args.steps)
        selections[name] = [task.select_facts(example.document) for example in examples]
        print(f"Trained {name}.", flush=True)

    tables.print_units_table([example.document for example in training.take(range(len(training)))])
    oracles = ("Fact oracle", "Sentence oracle")
    tables.print_rouge_table(
        examples, selections, "2. Oracles", *((name, "Lead-3") for name in oracles), oracles
    )
    models = list(VARIANTS)
    tables.print_rouge_table(
        examples,
        selections,
        "3. Models",
        *((name, "Lead-3") for name in models[:5]),
        ("BERTSUM+fact", "BERTSUM"),
        *(("s+f", name) for name in ("BERTSUM+fact", "d+f", "d+s+f")),
    )
    judged = {name: sample_evenly(units, args.judged) for name, units in selections.items()}
    tables.print_matches_table(
        sample_evenly(examples, args.judged), judged, Summarizer.load("lead").splitter
    )
    tables.print_positions_table(examples, selections)
    tables.print_rouge_table(
        examples,
        selections,
        "6. Ablation",
        *((name, "s+f") for name in models[5:]),
        (models[6], models[8]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cnndm", type=Path)
    parser.add_argument("--work", type=Path, default=Path("out/paper"))
    parser.add_argument("--steps", type=int, default=200, help="of each small model; 0 skips them")
    parser.add_argument("--test", type=int, default=600, help="articles to score")
    parser.add_argument("--judged", type=int, default=50, help="articles for table 4")
    parser.add_argument("--real-steps", type=int, default=2, help="with BERT-base; 0 skips it")
    parser.add_argument("--parser", default="spacy", help="for BERT-base")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    if args.steps:
        print_tables(args)
    if args.real_steps:
        run_bert_base_recipe(args)


if __name__ == "__main__":
    main()
