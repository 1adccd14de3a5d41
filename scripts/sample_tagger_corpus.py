"""Write the documents that the shipped tagger is distilled on, as JSON Lines.

    python scripts/sample_tagger_corpus.py DATA OUT.jsonl

DATA holds cnndm-raw/train/*.parquet and domains/NAME/train.parquet.
"""

import argparse
import json
import random
from pathlib import Path

import pyarrow.parquet as pq

_ARTICLES_PER_FILE = 3000
_DOCUMENTS_BY_DOMAIN = {
    "bills": 250,
    "crs_reports": 150,
    "encyclopedia": 900,
    "meetings": 100,
    "meeting_segments": 350,
    "paper_abstracts": 800,
    "papers_biology": 250,
    "patents": 80,
    "technical_proposals": 400,
}
# The start of many documents has more variety than the whole of a few.
_MAX_CHARS = 6000


def truncate_text(text: str) -> str:
    if len(text) < _MAX_CHARS:
        return text
    return text[: text.rfind(". ", 0, _MAX_CHARS) + 1] or text[:_MAX_CHARS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    rows = []
    for path in sorted(args.data.glob("cnndm-raw/train/*.parquet")):
        articles = pq.read_table(path).slice(0, _ARTICLES_PER_FILE).to_pylist()
        rows += ({"text": row["article"], "summary": row["highlights"]} for row in articles)
    for domain, count in _DOCUMENTS_BY_DOMAIN.items():
        documents = pq.read_table(args.data / "domains" / domain / "train.parquet").slice(0, count)
        rows += (
            {"text": truncate_text(row["text"]), "summary": row["summary"]}
            for row in documents.to_pylist()
        )
    random.Random(0).shuffle(rows)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


if __name__ == "__main__":
    main()
