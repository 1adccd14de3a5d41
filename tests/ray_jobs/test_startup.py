"""The lifetime of a private Ray: its temporary directory, its processes and signals."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.samples import start_command_process, wait_until

pytestmark = pytest.mark.slow

_DRIVER_SCRIPT = """
import json, os, ray.data
from ray_jobs.startup import start_ray

start_ray()

@ray.remote
class Probe:
    def get_visible_gpus(self):
        return os.environ.get("CUDA_VISIBLE_DEVICES")

actors = [Probe.options(num_gpus=count).remote() for count in (0, 1)]
print(json.dumps({
    "visible_gpus": ray.get([actor.get_visible_gpus.remote() for actor in actors]),
    "node": ray.nodes()[0],
}))
"""


@pytest.fixture(scope="module")
def finished_driver(tmp_path_factory):
    """Runs a driver that imports Ray before `start_ray`, with a long TMPDIR and a logical GPU."""
    long_directory = tmp_path_factory.mktemp("long") / ("x" * 120)
    long_directory.mkdir()
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "CUDA_"))
    } | {"TMPDIR": str(long_directory), "RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'}
    output = subprocess.check_output([sys.executable, "-c", _DRIVER_SCRIPT], env=environment)
    return json.loads(output) | {"tmpdir": long_directory}


def test_long_tmpdir_works_and_no_directory_remains(finished_driver):
    socket_path = Path(finished_driver["node"]["RayletSocketName"])
    assert socket_path.parents[2].name.startswith("factsum-")
    assert not socket_path.parents[2].exists()
    assert list(finished_driver["tmpdir"].iterdir()) == []


def test_private_ray_binds_loopback_even_if_ray_was_imported_first(finished_driver):
    assert finished_driver["node"]["NodeManagerAddress"] == "127.0.0.1"


def test_actor_sees_only_the_gpus_assigned_to_it(finished_driver):
    assert finished_driver["visible_gpus"] == ["", "0"]


def test_sigterm_during_ray_startup_exits_cleanly(corpus, tmp_path, temporary_root):
    command = ("summarize", corpus, "-o", tmp_path, "--model", "lead")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start_command_process(*command, **pipes) as driver:
        wait_until(lambda: list(temporary_root.glob("*/session_2*/logs/gcs_server.out")), driver)
        children = driver.children(recursive=True)
        driver.send_signal(signal.SIGTERM)
        message = driver.communicate()[1]
    assert driver.returncode == 143
    assert message.endswith(" Repeat the command to resume.\n")
    assert psutil.wait_procs(children, timeout=30)[1] == []
    assert list(temporary_root.iterdir()) == []
