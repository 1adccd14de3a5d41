"""Time training and inference on one GPU, in one process, without Ray or the hub.

    python -m benchmarks.gpu PREPARED BASES

PREPARED is an output of `factsum prepare`. BASES has a directory for each base model, such as
`google-t5/t5-small`, with its config.json and tokenizer.json. The weights are random, so only
speed is measured.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import torch

from summarizer import Summarizer
from summarizer.runtime.pretrained import import_transformers
from summarizer.training.data import PreparedData
from summarizer.training.loop import train
from summarizer.training.plan import plan_training
from summarizer.training.recipe import load_recipe

transformers = import_transformers()


def write_random_base(source: Path, directory: Path) -> Path:
    """Copy the config and tokenizer in `source` to `directory`, and add random weights."""
    if not directory.exists():
        config = transformers.AutoConfig.from_pretrained(shutil.copytree(source, directory))
        model_class = (
            transformers.AutoModelForSeq2SeqLM
            if config.is_encoder_decoder
            else transformers.AutoModel
        )
        model_class.from_config(config).save_pretrained(directory)
    return directory


def write_recipe(name: str, bases: Path, directory: Path, steps: int) -> str:
    """Extend the recipe `name` with random bases, no micro-batching, and two metric reports."""
    lines = [f'extends = "{name}"']
    for component, tables in load_recipe(name).items():
        for table, settings in tables.items():
            if base := settings.get("base"):
                base_directory = write_random_base(bases / base, directory / base)
                lines.append(f'{component}.{table}.base = "{base_directory}"')
        lines.append(
            f"{component}.training = {{steps = {steps}, checkpoint_every = {steps // 2}, "
            f"micro_batch_size = {tables['training']['batch_size']}, validation_documents = 8}}"
        )
    (path := directory / f"{name}.toml").write_text("\n".join(lines))
    return str(path)


def measure_throughput(bundle: str, texts: list[str]) -> float:
    model = Summarizer.load(bundle, device="cuda", threads=1)
    # Random weights predict no sensible stop, so `facts=3` fixes the summary length.
    list(model.summarize_many(texts[:32], facts=3))
    start_time = time.perf_counter()
    list(model.summarize_many(texts, facts=3))
    return len(texts) / (time.perf_counter() - start_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared")
    parser.add_argument("bases", type=Path)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--count", type=int, default=320, help="articles to summarize")
    args = parser.parse_args()
    examples = PreparedData.open([args.prepared]).read().take(range(args.count))
    texts, bundle = [example.document.text for example in examples], None

    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, recipe {args.recipe}")
    with tempfile.TemporaryDirectory() as directory:
        recipe = write_recipe(args.recipe, args.bases, Path(directory), args.steps)
        for component in ("facts", "groups", "rewriter"):
            run_directory = f"{directory}/{component}"
            reports: list[dict[str, float]] = []
            plan = plan_training(
                component,
                [args.prepared],
                run_directory,
                recipe=recipe,
                start_from=bundle,
                from_scratch=True,
            )
            train(plan, torch.device("cuda"), reports.append)
            bundle = f"{run_directory}/bundle"
            rate = reports[-1]["documents_a_second"]
            print(f"train {component}: {rate:.0f} documents per second")
            if model := {"facts": "facts", "rewriter": "fusion"}.get(component):
                rate = measure_throughput(bundle, texts)
                print(f"summarize with {model}: {rate:.0f} articles per second", flush=True)


if __name__ == "__main__":
    main()
