"""`factsum submit` on a head and two worker nodes, with SeaweedFS.

The tests share the cluster. Those that remove a node restore the worker count first.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from summarizer.io import storage
from tests.nodes import CLIENT_IP, DASHBOARD_ADDRESS, ROOT, Cluster, create_network_namespace
from tests.samples import (
    list_part_files,
    make_articles,
    read_rejects,
    read_rows,
    require_resource,
    start_command_process,
    wait_until,
    write_corpus,
)
from tests.seaweed import Seaweed

pytestmark = pytest.mark.slow
SUBMIT = ("submit", "--address", DASHBOARD_ADDRESS, "--")
ROW_COUNT = 6000


@pytest.fixture(scope="module")
def cluster(s3_server, tmp_path_factory):
    """Its nodes see neither factsum's source, nor the tests' files, nor any cache."""
    require_resource(shutil.which("weed"), "needs SeaweedFS")
    hidden_directories = [tmp_path_factory.getbasetemp(), ROOT / "summarizer", ROOT / "ray_jobs"]
    with (
        pytest.MonkeyPatch.context() as patch,
        create_network_namespace(),
        Seaweed(tmp_path_factory.mktemp("seaweed"), CLIENT_IP) as seaweed,
        seaweed.as_s3(patch) as bucket,
        Cluster(tmp_path_factory.mktemp("nodes"), hidden_directories=hidden_directories) as cluster,
    ):
        patch.setenv("RAY_AUTH_TOKEN", cluster.token)
        patch.setenv("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:1")  # --address must override it.
        cluster.start_head()
        cluster.bucket, cluster.workers = bucket, cluster.add_workers(2)
        cluster.large_corpus = write_corpus(f"{bucket}/large.jsonl", make_articles(ROW_COUNT))
        cluster.small_corpus = write_corpus(f"{bucket}/small.jsonl", make_articles(20))
        yield cluster


@pytest.fixture
def two_workers(cluster):
    cluster.workers += cluster.add_workers(2 - len(cluster.workers))


def run_client(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start_command_process(*arguments, **pipes, **options) as process:
        output, messages = process.communicate(timeout=600)
    return process.returncode, output, messages


@contextmanager
def start_submit(directory, *arguments):
    """Yield the running client, and a function that returns its stderr so far."""
    log_path = directory / "stderr.log"
    with (
        log_path.open("w") as log,
        start_command_process(*SUBMIT, *arguments, stderr=log, cwd=directory) as client,
    ):
        try:
            yield client, log_path.read_text
        finally:
            print(log_path.read_text())


def stage_recipe(cluster, recipe_path, directory):
    """Write `directory`/tiny.toml, with its base models on the head's disk only."""
    recipe = Path(recipe_path).read_text()
    for base in re.findall(r'base = "(.*)"', recipe):
        head_path = f"mnt/{Path(base).name}"
        shutil.copytree(base, cluster.head.root_directory / head_path, dirs_exist_ok=True)
        recipe = recipe.replace(base, f"/{head_path}")
    (directory / "tiny.toml").write_text(recipe)


@pytest.mark.parametrize("token", ["", "another-token"])
def test_missing_or_wrong_token_is_refused(cluster, tmp_path, token):
    environment = os.environ | {"HOME": str(tmp_path), "RAY_AUTH_TOKEN": token}
    status, _, message = run_client(*SUBMIT, "summarize", cluster.small_corpus, env=environment)
    assert (status, message.count("\n")) == (2, 1)
    assert "needs its token" in message


def test_unusable_paths_are_refused_before_any_work(cluster, corpus):
    output_uri = f"{cluster.bucket}/refused"
    for arguments, expected_message in [
        ((corpus, "-o", output_uri), f"{corpus} is not on the cluster"),
        ((cluster.small_corpus, "-o", "out"), "the job's temporary directory"),
        ((cluster.small_corpus, "-o", "/mnt/out"), "/mnt/out is not shared with the node 10.77.0."),
    ]:
        status, _, message = run_client(*SUBMIT, "summarize", *arguments)
        assert (status, message.count("\n")) == (2, 1), message
        assert expected_message in message
    assert storage.list_files(output_uri) == []
    assert not (cluster.head.root_directory / "mnt/out").exists()


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [
        ("ray.__version__ = '2.9.0'", "and this machine 2.9.0"),
        ("submit._PYTHON_VERSION = '3.9'", "runs Python 3.14, and this machine 3.9"),
        ("submit.requires = lambda name: ['numpy>=2', 'no-such-thing']", "lacks no-such-thing."),
    ],
)
def test_environment_mismatch_is_reported(cluster, statement, expected_message):
    script = (
        "import ray, sys; from ray_jobs.cli.main import main; "
        f"from ray_jobs.submission import submit; {statement}; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, *SUBMIT, "summarize", cluster.small_corpus]
    client = subprocess.run(command, text=True, capture_output=True)
    assert client.returncode == 2
    assert expected_message in client.stderr


def test_arguments_arrive_verbatim_and_no_secret_is_sent(cluster, monkeypatch):
    field = "a b'c\" $HOME `id`;\\*é\n#"
    corpus = write_corpus(f"{cluster.bucket}/odd $(x).jsonl", [{field: "The mill closed."}])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "only-on-the-client")
    arguments = ("summarize", corpus, "--model", "lead", "--text-field", field)
    assert run_client(*SUBMIT, *arguments)[:2] == (0, "The mill closed.\n")
    jobs_url = f"{DASHBOARD_ADDRESS}/api/jobs/"
    assert requests.get(jobs_url, timeout=10).status_code == 401
    headers = {"Authorization": f"Bearer {cluster.token}"}
    jobs = requests.get(jobs_url, headers=headers, timeout=10).text
    assert "odd $(x)" in jobs
    assert "only-on-the-client" not in jobs
    assert cluster.token not in jobs


def test_pipeline_runs_from_s3_to_s3(cluster, two_workers, tiny_recipe, tmp_path):
    stage_recipe(cluster, tiny_recipe, tmp_path)
    output_uri = f"{cluster.bucket}/pipeline"
    (tmp_path / "all.toml").write_text(
        f"""
        out = "{output_uri}"
        prepare = {{train = "{cluster.small_corpus}"}}
        train = {{recipe = "tiny.toml", steps = 2, facts = {{}}, rewriter = {{}}, groups = {{}}}}
        evaluate = {{inputs = "{cluster.small_corpus}", limit = 8}}
        summarize = {{inputs = "{cluster.small_corpus}", model = "facts"}}
        """
    )
    status, output, messages = run_client(*SUBMIT, "run", tmp_path / "all.toml", cwd=tmp_path)
    assert status == 0, messages
    for component in ("facts", "rewriter", "groups"):
        assert f"Training {component} on 2 CPU workers (nodes: 2)" in messages
    assert [row["source"]["row"] for row in read_rows(f"{output_uri}/summaries")] == list(range(20))
    report = json.loads(storage.read_bytes(f"{output_uri}/evaluation.json"))["report"]
    bundles = [f"{output_uri}/models/{component}/bundle" for component in ("facts", "groups")]
    assert [system["name"] for system in report["systems"]] == bundles

    files = storage.list_files(output_uri)
    status, second_output, messages = run_client(*SUBMIT, "run", "all.toml", cwd=tmp_path)
    assert (status, second_output) == (0, output)
    assert re.sub(r"(?m)^(\$ factsum|Submitted) .*\n", "", messages) == ""
    assert storage.list_files(output_uri) == files


def test_sigint_detaches_and_a_stopped_job_resumes(cluster, tmp_path):
    output_uri, row_count = f"{cluster.bucket}/stopped", ROW_COUNT // 2
    arguments = ("summarize", cluster.large_corpus, "-o", output_uri, "--model", "lead")
    arguments += ("--limit", row_count)
    with start_submit(tmp_path, *arguments, "--workers", 1) as (client, read_messages):
        wait_until(lambda: "Submitted" in read_messages(), client)
        os.kill(client.pid, signal.SIGINT)
        assert client.wait() == 130
        job_arguments = read_messages().rpartition("To stop it: factsum stop ")[2].split()
    job_id = job_arguments[0]
    assert run_client("status", *job_arguments)[1].startswith(
        (f"{job_id}: running.", f"{job_id}: pending.")
    )
    wait_until(lambda: list_part_files(output_uri))
    expected_output = f"{job_id}: stopped. Submit its command again to resume it.\n"
    assert run_client("stop", *job_arguments)[:2] == (0, expected_output)
    assert not storage.stat_file(f"{output_uri}/_SUCCESS")
    assert "has no job" in run_client("stop", "factsum-absent", *job_arguments[1:])[2]

    status, job_id, _ = run_client("submit", "--detach", *SUBMIT[1:], *arguments)
    assert status == 0
    wait_until(lambda: storage.stat_file(f"{output_uri}/_SUCCESS"))
    wait_until(lambda: "succeeded" in run_client("status", job_id.strip(), *job_arguments[1:])[1])
    assert len(read_rows(output_uri)) == row_count


def test_summarize_recovers_from_node_failure_and_uses_a_new_node(cluster, two_workers, tmp_path):
    """Both original nodes are killed, so the job can only finish on the one that joins."""
    output_uri = f"{cluster.bucket}/killed"
    arguments = ("summarize", cluster.large_corpus, "-o", output_uri, "--model", "lead")
    with start_submit(tmp_path, *arguments) as (client, read_messages):
        wait_until(lambda: len(list_part_files(output_uri)) >= 6, client)
        for node in cluster.workers:
            node.kill_processes()
        cluster.workers = cluster.add_workers(1)
        assert client.wait(400) == 0
    [node_counts] = re.findall(r"Work units by node: (.*)", read_messages())
    assert f"{cluster.workers[0].ip} " in node_counts
    assert [row["source"]["row"] for row in read_rows(output_uri)] == list(range(ROW_COUNT))
    assert read_rejects(output_uri) == []


def test_training_continues_without_a_disconnected_node(
    cluster, two_workers, prepared, tiny_recipe, tmp_path
):
    stage_recipe(cluster, tiny_recipe, tmp_path)
    data_uri, run_uri = f"{cluster.bucket}/prepared", f"{cluster.bucket}/run"
    for file in storage.list_files(prepared):
        storage.write_atomic(file.uri.replace(prepared, data_uri), storage.read_bytes(file.uri))
    arguments = ("train", "facts", data_uri, "-o", run_uri, "--recipe", "tiny.toml", "--steps", 48)
    with start_submit(tmp_path, *arguments) as (client, read_messages):
        wait_until(lambda: "Step 8 " in read_messages(), client)
        (node := cluster.workers.pop()).disconnect_network()
        assert client.wait(400) == 0
    node.kill_processes()
    _, before, *_, after = read_messages().split("Training facts on ")
    assert before.startswith("2 CPU workers (nodes: 2)")
    assert after.startswith("1 CPU workers (nodes: 1)")
    steps_before, steps_after = (
        list(map(int, re.findall(r"Step (\d+) ", text))) for text in (before, after)
    )
    # The node may be disconnected between a checkpoint and its log line.
    assert steps_before[-1] < steps_after[0] <= steps_before[-1] + 8
    assert steps_after[-1] == 48


def test_job_waits_for_a_gpu_node_and_sends_the_network_there(
    cluster, prepared, tiny_base, tiny_recipe, tmp_path
):
    """The GPU is a logical one, so the network fails to start, and the error names its node."""
    import torch

    from summarizer.training.loop import train
    from summarizer.training.plan import plan_training

    run_uri, output_uri = f"{cluster.bucket}/gpu-run", f"{cluster.bucket}/gpu"
    plan = plan_training("facts", [prepared], run_uri, recipe=tiny_recipe, steps=1)
    train(plan, torch.device("cpu"))
    shutil.copytree(tiny_base, cluster.head.root_directory / "mnt/gpu-base")
    arguments = ("summarize", cluster.small_corpus, "-o", output_uri, "--gpus", 1)
    arguments += ("--model", f"{run_uri}/bundle", "--base", "/mnt/gpu-base")
    with start_submit(tmp_path, *arguments) as (client, read_messages):
        wait_until(lambda: "Waiting for a free GPU" in read_messages(), client)
        [node] = cluster.add_workers(1, "--num-cpus=0", "--num-gpus=1")
        assert client.wait(400) == 2
    node.kill_processes()
    assert re.search(rf"On the node {node.ip}: .*CUDA", read_messages())
    assert read_rejects(output_uri) == []
