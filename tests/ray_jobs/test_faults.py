"""After any fault, each row ends as one summary or one reject, as it does in a fault-free run."""

import json
import os
import shutil
import signal
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from summarizer.corpus.reader import Record
from summarizer.errors import InputError, JobError
from summarizer.io import storage
from tests.samples import (
    find_actor_processes,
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

ROW_COUNT = 2400
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
# A driver that gets SIGKILL cannot remove its temporary directory.
pytestmark = pytest.mark.usefixtures("temporary_root")


@pytest.fixture(scope="module")
def large_corpus(tmp_path_factory):
    """Seven work units, each with some rejects."""
    rows = make_articles(ROW_COUNT)
    for row in rows[5::97]:
        row["article"] = ""
    return write_corpus(tmp_path_factory.mktemp("corpus") / "a.jsonl", rows)


def build_command(corpus, output_uri):
    return ("summarize", corpus, "--model", "lead", "-o", output_uri)


def read_results(output_uri):
    """Return a finished job's rows and rejects, after checking them against its manifest."""
    rows, rejects = (
        [row | {"source": row["source"]["row"]} for row in table]
        for table in (read_rows(output_uri), read_rejects(output_uri))
    )
    counts = json.loads(storage.read_bytes(f"{output_uri}/_run.json"))["counts"]
    assert counts == {"input": ROW_COUNT, "summarized": len(rows), "rejected": len(rejects)}
    assert sorted(row["source"] for row in rows + rejects) == list(range(ROW_COUNT))
    assert storage.stat_file(f"{output_uri}/_SUCCESS")
    return rows, rejects


@pytest.fixture(scope="module")
def baseline_results(ray, large_corpus, tmp_path_factory):
    from ray_jobs.cli.main import main

    output_directory = tmp_path_factory.mktemp("baseline")
    assert main(list(map(str, build_command(large_corpus, output_directory)))) == 0
    assert len(list_part_files(output_directory)) >= 6
    return read_results(output_directory)


@pytest.fixture(scope="module")
def seaweed(s3_server, tmp_path_factory):
    require_resource(shutil.which("weed"), "needs SeaweedFS")
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def seaweed_job(seaweed, large_corpus, monkeypatch):
    """A summarize command from S3 to S3, and its output URI."""
    with seaweed.as_s3(monkeypatch) as bucket:
        storage.write_atomic(f"{bucket}/in/a.jsonl", large_corpus.read_bytes())
        yield build_command(f"{bucket}/in", f"{bucket}/out"), f"{bucket}/out"


def run_faulty_job(corpus, output_directory, inject_fault, **options):
    """Run a job whose workers call `inject_fault` on each record, and then copy its text."""
    from ray_jobs.execution.executor import OutputJob, StageRunner
    from ray_jobs.execution.job_config import JobConfig
    from ray_jobs.execution.job_input import JobInput
    from summarizer.corpus.rejects import BatchResult
    from summarizer.models.registry import ModelConfig
    from summarizer.stages.summarize import SummarizeStage

    @dataclass(kw_only=True)
    class FaultyStage(SummarizeStage):
        def setup(self):
            pass

        def process_batch(self, records):
            for record in records:
                inject_fault(record)
            return BatchResult([{"summary": record.text, "units": []} for record in records])

    stage, config = FaultyStage(model=ModelConfig.from_name_or_path("lead")), JobConfig(**options)
    runner = StageRunner(stage, JobInput([str(corpus)], config), config)
    OutputJob(runner, str(output_directory), format="parquet").run()


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for_exit(processes):
    wait_until(lambda: not any(map(is_running, processes)), timeout_seconds=90)


def test_only_rows_that_crash_the_worker_or_raise_are_rejected(ray, corpus, tmp_path):
    crash_log = tmp_path / "crashes"

    def inject_fault(record):
        if record.id == "007" or (record.id == "040" and "040" not in crash_log.read_text()):
            with crash_log.open("a") as log:
                log.write(f"{record.id} ")
            os.kill(os.getpid(), signal.SIGKILL)
        if record.id == "009":
            raise KeyError("ferry")

    run_faulty_job(corpus, tmp_path / "out", inject_fault)
    reasons = {row["id"]: row["reason"] for row in read_rejects(tmp_path / "out")}
    assert list(reasons) == ["007", "009"]
    assert reasons["007"] == "The worker process crashed 2 times on this row at batch size 1."
    assert "KeyError: 'ferry'" in reasons["009"]
    expected = [(r["id"], r["article"]) for r in make_articles(60) if r["id"] not in reasons]
    assert [(row["id"], row["summary"]) for row in read_rows(tmp_path / "out")] == expected
    # Row 007 crashes twice in its batch, and twice alone.
    assert Counter(crash_log.read_text().split()) == {"007": 4, "040": 1}


def test_node_failure_does_not_count_as_a_crash(ray):
    from ray_jobs.execution.crash_tracking import CrashTracker, InFlightBatch, UnitAttempt

    records, batch_key = [Record(file="a", row=0)], (("a", 0),)
    lost_node_id = ray.NodeID.from_random().hex()
    with CrashTracker() as tracker:
        tracker.replace_entry(0, InFlightBatch(lost_node_id, batch_key, Counter({batch_key: 1})))
        UnitAttempt(tracker, 0).start_batch(records)
        # That attempt was never closed, and its node is alive.
        with pytest.raises(InputError, match="crashed 2 times"):
            UnitAttempt(tracker, 0).start_batch(records)


def test_repeated_crashes_outside_batches_fail_the_job(ray):
    from ray_jobs.execution.crash_tracking import CrashTracker, UnitAttempt

    with CrashTracker() as tracker:
        for _ in range(10):
            UnitAttempt(tracker, 0)
        with pytest.raises(JobError, match="crashed 10 times on work unit 0"):
            UnitAttempt(tracker, 0)


def test_worker_that_fails_on_every_row_writes_no_rejects(ray, corpus, tmp_path):
    with pytest.raises(JobError, match=r"every row.*ZeroDivisionError"):
        run_faulty_job(corpus, tmp_path, lambda record: 1 / 0, max_rejects=1)
    assert read_rejects(tmp_path) == list_part_files(tmp_path) == []


def test_resume_after_an_exception_during_a_write(
    factsum, large_corpus, baseline_results, tmp_path
):
    from ray_jobs.execution import actor_pool
    from ray_jobs.execution.worker import StageWorker

    class FaultyWorker(StageWorker):
        def process_item(self, unit):
            """Work unit 2 writes its rejects, and then its part file is truncated."""

            def truncate_or_sync(descriptor, original=os.fsync):
                if unit.number == 2 and os.fstat(descriptor).st_size > 5000:
                    os.ftruncate(descriptor, 100)
                    raise RuntimeError("injected write failure")
                original(descriptor)

            with patch("os.fsync", truncate_or_sync):
                return super().process_item(unit)

    def create_faulty_pool(worker, original=actor_pool.ActorPool, **options):
        return original(FaultyWorker(**vars(worker)), **options)

    command = build_command(large_corpus, tmp_path)
    with patch.object(actor_pool, "ActorPool", create_faulty_pool):
        status, _, message = factsum(*command)
    assert status == 1
    assert "injected write failure" in message
    assert (tmp_path / "_rejects/part-000002.jsonl").exists()
    assert not {"part-000002.parquet", "_SUCCESS"} & set(os.listdir(tmp_path))
    assert "is unfinished" in factsum("status", tmp_path)[1]
    assert factsum(*command)[0] == 0
    assert read_results(tmp_path) == baseline_results


def test_resume_after_a_full_disk(factsum, large_corpus, baseline_results, tmp_path):
    """The disk is a tmpfs in another process's mount namespace, reached through /proc."""
    unshare = ["unshare", "--mount", "--map-root-user"]
    require_resource(
        shutil.which("unshare") and not subprocess.call([*unshare, "true"]), "needs unshare"
    )
    script = 'mount -t tmpfs -o size=2m none "$1" && echo mounted && read line'
    with subprocess.Popen(
        [*unshare, "sh", "-c", script, "sh", tmp_path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as mount_process:
        assert mount_process.stdout.readline()
        disk = Path(f"/proc/{mount_process.pid}/root{tmp_path}")
        (disk / "padding").write_bytes(bytes((2 << 20) - 80_000))
        command = build_command(large_corpus, disk / "out")
        status, _, message = factsum(*command)
        assert status == 1
        assert "No space left on device" in message
        assert 0 < len(read_rows(disk / "out")) < len(baseline_results[0])
        (disk / "padding").unlink()
        assert factsum(*command)[0] == 0
        assert read_results(disk / "out") == baseline_results


@pytest.mark.slow
def test_resume_after_sigint_and_sigterm(
    factsum, large_corpus, baseline_results, tmp_path, temporary_root
):
    """Each signal gives one message, and leaves no process and no temporary directory."""
    command = build_command(large_corpus, tmp_path)
    for send_signal, signal_number, cause in [
        (os.killpg, signal.SIGINT, "interrupted"),  # A terminal signals the whole process group.
        (os.kill, signal.SIGTERM, "terminated"),  # Kubernetes signals only the main process.
    ]:
        part_count = len(list_part_files(tmp_path))
        with start_command_process(
            *command, "--workers", 1, start_new_session=True, **PIPES
        ) as driver:
            wait_until(lambda count=part_count: len(list_part_files(tmp_path)) > count, driver)
            children = driver.children(recursive=True)
            assert list(temporary_root.glob("factsum-*/session_*"))
            send_signal(driver.pid, signal_number)
            output, messages = driver.communicate()
            wait_for_exit(children)
        assert (driver.returncode, output) == (128 + signal_number, "")
        assert [
            line for line in messages.splitlines() if not line.startswith(("Resuming", "summarize"))
        ] == [f"factsum: {cause}. Repeat the command to resume."]
        assert list(temporary_root.iterdir()) == []
    assert factsum(*command)[0] == 0
    assert read_results(tmp_path) == baseline_results


@pytest.mark.slow
def test_resume_after_the_driver_is_killed(factsum, large_corpus, baseline_results, bucket):
    output_uri = f"{bucket}/out"
    command = build_command(large_corpus, output_uri)
    for should_kill in [
        lambda: storage.stat_file(f"{output_uri}/_run.json"),
        lambda: storage.list_files(f"{output_uri}/_rejects"),
        lambda: len(list_part_files(output_uri)) >= 3,
    ]:
        with start_command_process(*command, "--workers", 1, stderr=subprocess.DEVNULL) as driver:
            wait_until(should_kill, driver)
            children = driver.children(recursive=True)
            driver.kill()  # Only the driver: its Ray must exit by itself.
            # Ray's agents do no work, and would take a minute to exit.
            agents = [child for child in children if is_running(child) and "Agent" in child.name()]
            wait_for_exit(set(children) - set(agents))
            for agent in filter(is_running, agents):
                agent.kill()
        assert not storage.stat_file(f"{output_uri}/_SUCCESS")
    finished_parts = list_part_files(output_uri)
    assert factsum(*command)[2].startswith(f"Resuming: {len(finished_parts)} of ")
    assert set(finished_parts) < set(list_part_files(output_uri))
    assert read_results(output_uri) == baseline_results


@pytest.mark.slow
def test_job_survives_a_killed_worker_and_an_s3_outage(seaweed, seaweed_job, baseline_results):
    command, output_uri = seaweed_job
    with start_command_process(*command, "--workers", 1, **PIPES) as driver:
        wait_until(lambda: list_part_files(output_uri), driver)
        find_actor_processes(driver, "MapWorker")[0].kill()
        wait_until(lambda: len(list_part_files(output_uri)) >= 3, driver)
        assert len(list_part_files(output_uri)) < 6
        seaweed.go_down(seconds=10)
        output, messages = driver.communicate(timeout=240)
    assert (driver.returncode, output.count("\n")) == (0, 1)
    assert all(line.startswith("summarize: ") for line in messages.splitlines())
    assert read_results(output_uri) == baseline_results


@pytest.mark.slow
def test_overwriting_run_takes_the_lease_from_a_running_job(seaweed_job, baseline_results):
    command, output_uri = seaweed_job
    with start_command_process(*command, "--facts", 1, "--workers", 1, **PIPES) as first:
        wait_until(lambda: list_part_files(output_uri), first)
        with start_command_process(*command, "--overwrite", "--gpus", 0, **PIPES) as second:
            assert second.wait() == 0
        assert "Another run has taken over" in first.communicate()[1]
        assert first.returncode == 1
    assert read_results(output_uri) == baseline_results


@pytest.mark.slow
def test_seaweed_lists_over_1000_keys_and_supports_conditional_puts(seaweed, monkeypatch):
    with seaweed.as_s3(monkeypatch) as bucket:
        uris = [f"{bucket}/é {index:04d}.txt" for index in range(1005)]
        assert all(storage.write_if_absent(uri, b"first") for uri in uris)
        assert [file.uri for file in storage.list_files(bucket)] == uris
        assert not storage.write_if_absent(uris[0], b"second")
        assert storage.read_bytes(uris[0]) == b"first"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("credentials", "output_bucket", "expected_message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, None, "S3 refused access"),
        ({"AWS_ACCESS_KEY_ID": "reader"}, None, "S3 refused access"),
        ({}, "s3://absent", "does not exist"),
    ],
)
def test_wrong_key_permission_or_bucket_fails_before_any_work(
    seaweed_job, credentials, output_bucket, expected_message
):
    command, output_uri = seaweed_job
    if output_bucket:
        command = (*command[:-1], f"{output_bucket}/out")
    with start_command_process(*command, env=os.environ | credentials, **PIPES) as driver:
        message = driver.communicate()[1]
    assert (driver.returncode, message.count("\n")) == (2, 1)
    assert expected_message in message
    assert "wrong-secret" not in message
    assert storage.list_files(output_uri) == []
