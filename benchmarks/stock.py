"""The baseline pipeline for the speed benchmark: Ray Data, spaCy and transformers.

spaCy parses each article and the paper's rule splits it into facts. The encoder reads the whole
article in fp32, in windows of 512 tokens. A linear head scores the mean state of each fact, and
the top four are written. The head is untrained: only its speed is measured.
"""

from typing import Any

import numpy as np

SELECTED_FACT_COUNT = 4


class StockSummarizer:
    """A Ray Data actor with the first `layer_count` layers of the encoder in `model_directory`."""

    def __init__(self, model_directory: str, layer_count: int) -> None:
        import torch
        from transformers import AutoModel, AutoTokenizer

        from summarizer.text.segmentation.parsers import load_parser

        torch.set_num_threads(1)
        self.splitter = load_parser("spacy")  # Without the entity tagger and the lemmatizer.
        self.tokenizer = AutoTokenizer.from_pretrained(model_directory)
        self.encoder = AutoModel.from_pretrained(
            model_directory, num_hidden_layers=layer_count
        ).eval()
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, 1)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        return {"id": batch["id"], "summary": list(map(self.summarize, batch["article"]))}

    def summarize(self, text: str) -> str:
        import torch

        document = self.splitter.split(text)
        windows = self.tokenizer(
            text,
            max_length=512,
            truncation=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        # On one core, one unpadded window per forward pass is faster than padded batches.
        with torch.inference_mode():
            states = [self.encoder(torch.tensor([ids]))[0][0, 1:-1] for ids in windows["input_ids"]]
            logits = self.head(torch.cat(states))[:, 0].numpy()
        starts = [start for window in windows["offset_mapping"] for start, _ in window[1:-1]]
        token_ranges = np.searchsorted(starts, [(fact.start, fact.end) for fact in document.facts])
        scores = [logits[first:stop].sum() / max(stop - first, 1) for first, stop in token_ranges]
        top_indices = sorted(np.argsort(scores)[-SELECTED_FACT_COUNT:])
        return "\n".join(document.get_text(document.facts[index]) for index in top_indices)


def run_stock_pipeline(
    input_path: str,
    output_directory: str,
    *,
    model_directory: str,
    layer_count: int,
    actor_count: int,
) -> None:
    """Summarize the Parquet file `input_path` into `output_directory` on `actor_count` actors."""
    import ray

    # Materialize first: a pool that reserves every CPU would starve the read tasks.
    articles = (
        ray.data.read_parquet(input_path).repartition(target_num_rows_per_block=50).materialize()
    )
    summaries = articles.map_batches(
        StockSummarizer,
        fn_constructor_args=(model_directory, layer_count),
        batch_size=50,
        compute=ray.data.ActorPoolStrategy(size=actor_count),
        num_cpus=1,
    )
    summaries.materialize().write_parquet(output_directory)
