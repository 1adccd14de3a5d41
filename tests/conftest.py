"""Shared fixtures, and the markers that assign each test to a tier (see the Makefile)."""

import os
import secrets
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import samples

settings.register_profile(
    "quick", max_examples=100, derandomize=True, deadline=None, database=None,
    suppress_health_check=[HealthCheck.too_slow],
)  # fmt: skip
settings.load_profile("quick")

# The tests must not reach the developer's AWS account or Ray cluster.
for name in [name for name in os.environ if name.startswith(("AWS_", "RAY_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
)


@pytest.hookimpl(tryfirst=True)  # Before `-m` deselects.
def pytest_collection_modifyitems(items):
    """Mark each test that depends on the `ray` fixture, directly or through another fixture."""
    for item in items:
        if "ray" in item.fixturenames:
            item.add_marker(pytest.mark.ray)


@pytest.fixture(scope="session")
def shared():
    """The directory of public data sets and test cases, which is outside the repository."""
    directory = Path(__file__).parents[2] / "shared"
    samples.require_resource(directory.is_dir(), "../shared is absent")
    return directory


@pytest.fixture(scope="session")
def s3_server():
    """A moto S3 server on loopback, set as `AWS_ENDPOINT_URL`."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    os.environ["AWS_ENDPOINT_URL"] = "http://{}:{}".format(*server.get_host_and_port())
    yield
    server.stop()


@pytest.fixture
def bucket(s3_server):
    """The URI of a new, empty bucket."""
    from summarizer.io import s3

    name = f"bucket-{secrets.token_hex(4)}"
    s3.get_client().create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def ray(s3_server):
    """One local Ray instance for the session. Its workers inherit the S3 endpoint."""
    from ray_jobs.startup import start_ray

    start_ray()
    import ray

    yield ray
    ray.shutdown()


@pytest.fixture
def factsum(capsys, caplog):
    """A function that runs the CLI in this process and returns (exit status, stdout, stderr)."""
    from ray_jobs.cli.main import main

    def run_command(*args):
        capsys.readouterr()
        status = main([str(arg) for arg in args])
        return status, *capsys.readouterr()

    return run_command


@pytest.fixture(scope="session")
def model():
    """The default `facts` model. Downloads its pretrained encoder on first use."""
    from summarizer import Summarizer

    return Summarizer.load()


@pytest.fixture(scope="session")
def fusion():
    """The `fusion` model. Downloads its pretrained models on first use."""
    from summarizer import Summarizer

    return Summarizer.load("fusion")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The path of a JSON Lines file that holds `make_articles(60)`."""
    path = tmp_path_factory.mktemp("corpus") / "articles.jsonl"
    return samples.write_corpus(path, samples.make_articles(60))


@pytest.fixture
def small_units(monkeypatch):
    """Lower the minimum work unit size, so that `corpus` is planned as five work units."""
    from summarizer.corpus import plan

    monkeypatch.setattr(plan, "MIN_UNIT_BYTES", 10_000)


@pytest.fixture(scope="session")
def prepared(corpus, tmp_path_factory):
    """The directory of training examples prepared from `corpus`."""
    return samples.write_prepared(corpus, tmp_path_factory.mktemp("prepared"))


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    """The directory of a randomly initialized two-layer BERT."""
    return samples.write_base(tmp_path_factory.mktemp("base"), "bert")


@pytest.fixture(scope="session")
def tiny_recipe(tiny_base, tmp_path_factory):
    """The path of a recipe that trains every component in seconds, with no download."""
    seq2seq = samples.write_base(tmp_path_factory.mktemp("seq2seq"), "t5")
    training = """
        batch_size = 5
        checkpoint_every = 4
        validate_every = 8
        validation_documents = 3
        keep_best = 2
        """
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(
        f"""
        [facts.model]
        base = "{tiny_base}"
        layers = 2
        frozen_layers = 1
        word_head_width = 16
        dropout = 0.1
        [facts.training]
        {training}
        [groups.model]
        width = 16
        [groups.training]
        {training}
        [rewriter.model]
        base = "{seq2seq}"
        frozen_layers = 1
        [rewriter.training]
        {training}
        [splitter.model]
        embedding_width = 16
        width = 16
        layers = 1
        """
    )
    return str(path)
