"""Record the files that this checkout stores, as a fixture for later releases.

    PYTHONPATH=. python tests/formats/record.py

This writes `vN.tar.xz` next to itself, where N is the format version. The jobs run on a mock S3
server, so that no local path is recorded. Never record a released version again.
"""

import os
import shutil
import tarfile
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import torch
from moto.server import ThreadedMotoServer

from ray_jobs.cli.main import main
from summarizer.io import s3, storage
from summarizer.io.metadata import FORMAT_VERSION
from summarizer.training.loop import train
from summarizer.training.plan import plan_training
from tests.samples import make_articles, write_base

ARCHIVE_PATH = Path(__file__).absolute().with_name(f"v{FORMAT_VERSION}.tar.xz")
BUCKET, CPU = "s3://stored", torch.device("cpu")
MODEL_SETTINGS = {
    "splitter": "embedding_width = 2, width = 4, layers = 1",
    "facts": 'base = "bert", word_head_width = 4',
    "rewriter": 'base = "t5", frozen_layers = 1, adapter_rank = 2',
    "groups": "width = 4",
}
TRAINING_SETTINGS = "batch_size = 2, steps = 2, checkpoint_every = 1, validation_documents = 1"


def write_inputs():
    for kind in ("bert", "t5"):
        Path(kind).mkdir()
        write_base(Path(kind), kind)
    tables = (
        f"{name}.model = {{{settings}}}\n{name}.training = {{{TRAINING_SETTINGS}}}\n"
        for name, settings in MODEL_SETTINGS.items()
    )
    Path("recipe.toml").write_text("".join(tables))
    rows = "".join(
        f"{row['id']}\t{row['article']}\t{row['highlights']}\n" for row in make_articles(8)
    )
    storage.write_atomic(f"{BUCKET}/in/a.tsv", f"id\ttext\tsummary\n{rows}8\t...\t\n".encode())


def interrupt_after_first_step(metrics):
    if metrics["step"] >= 1:
        raise KeyboardInterrupt


def write_bundle_and_checkpoint():
    data, bundle = [f"{BUCKET}/prepared"], None
    for name in MODEL_SETTINGS:
        options = {"recipe": "recipe.toml", "start_from": bundle, "from_scratch": True}
        train(plan_training(name, data, f"_{name}", **options), CPU)
        bundle = f"_{name}/bundle"
    shutil.copytree(bundle, "bundle")
    with suppress(KeyboardInterrupt):
        plan = plan_training("facts", data, "run", recipe="recipe.toml", start_from="bundle")
        train(plan, CPU, interrupt_after_first_step)


def record_files():
    write_inputs()
    job_arguments = [f"{BUCKET}/in", "--max-rejects", "0.2"]  # One of the 9 rows is rejected.
    assert main(["prepare", *job_arguments, "-o", f"{BUCKET}/prepared"]) == 0
    write_bundle_and_checkpoint()
    options = ["--model", "bundle", "--precision", "fp32", "--facts", "3"]
    assert main(["summarize", *job_arguments, "-o", f"{BUCKET}/out", *options]) == 0
    for name in storage.list_relative_names(BUCKET):
        storage.write_atomic(f"bucket/{name}", storage.read_bytes(f"{BUCKET}/{name}"))


def remove_owner_and_time(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    os.environ.update(
        AWS_ENDPOINT_URL="http://{}:{}".format(*server.get_host_and_port()),
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    os.environ["PYTHONPATH"] = str(ARCHIVE_PATH.parents[2])  # Workers start in another directory.
    s3.get_client().create_bucket(Bucket="stored")
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        record_files()
        with tarfile.open(ARCHIVE_PATH, "w:xz") as archive:
            for name in sorted(name for name in os.listdir() if not name.startswith("_")):
                archive.add(name, filter=remove_owner_and_time)
