"""A multi-node Ray cluster on one machine. Each node has its own network, processes and disk.

The nodes are attached to a bridge in one more network namespace, which the test's thread enters.
That namespace has no route out, so nothing here can reach the model hub or any other host.
"""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.samples import require_resource, wait_until

CLIENT_IP, HEAD_IP = "10.77.0.1", "10.77.0.2"
DASHBOARD_ADDRESS = f"http://{HEAD_IP}:8265"
ROOT = Path(__file__).parents[1]

# Mounts a tmpfs over each directory before "--", waits for its network, and runs the rest.
_BOOT_SCRIPT = """
while [ "$1" != -- ]; do mount -t tmpfs none "$1"; shift; done; shift
mkdir /mnt/home /mnt/tmp && echo '{}' > /mnt/home/ray_bootstrap_config.yaml && cd /mnt/home
echo up && read line && exec "$@" >&2
"""
_NODE_ENVIRONMENT = {
    "HOME": "/mnt/home",
    "TMPDIR": "/mnt/tmp",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1",
    # All nodes share a few cores, and no test reads metrics.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_worker_niceness": "0",  # By default, any other load on the machine starves the workers.
    # An unreachable node is declared dead after about 15 s instead of a minute.
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "3000",
    "RAY_health_check_failure_threshold": "4",
}


def run_ip_command(*arguments, namespace_pid=None):
    prefix = ["nsenter", "--net", f"--target={namespace_pid}"] if namespace_pid else []
    subprocess.run([*prefix, "ip", *map(str, arguments)], check=True)


@contextmanager
def create_network_namespace():
    """Move this thread into a new namespace. Threads that it starts meanwhile stay there."""
    require_resource(
        shutil.which("ip") and shutil.which("unshare") and not os.system("unshare --net true"),
        "needs root, ip and unshare",
    )
    with open("/proc/thread-self/ns/net") as original_namespace:
        os.unshare(os.CLONE_NEWNET)
        try:
            run_ip_command("link", "set", "lo", "up")
            run_ip_command("link", "add", "switch", "up", "type", "bridge")
            run_ip_command("address", "add", f"{CLIENT_IP}/24", "dev", "switch")
            yield
        finally:
            os.setns(original_namespace, os.CLONE_NEWNET)


class Node:
    """One `ray start --block` process, which cannot see `hidden_directories`."""

    def __init__(self, index, ray_options, environment, hidden_directories, log_directory):
        self.ip, self._interface = f"10.77.0.{index}", f"node{index}"
        self._environment, self._log_path = environment, log_directory / f"node{index}.log"
        unshare = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
        boot = ["sh", "-ec", _BOOT_SCRIPT, "sh", "/mnt", *hidden_directories, "--"]
        ray_start = ["ray", "start", "--block", f"--node-ip-address={self.ip}", *ray_options]
        with self._log_path.open("w") as log:
            self._process = subprocess.Popen(
                [*unshare, *boot, *ray_start, "--object-store-memory=500000000"],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        assert self._process.stdout.readline(), self._log_path.read_text()
        pid = self._process.pid
        self.root_directory = Path(f"/proc/{pid}/root")
        run_ip_command("link", "add", self._interface, "type", "veth", "peer", "eth0", "netns", pid)
        run_ip_command("link", "set", self._interface, "master", "switch", "up")
        run_ip_command("address", "add", f"{self.ip}/24", "dev", "eth0", namespace_pid=pid)
        for interface in ("lo", "eth0"):
            run_ip_command("link", "set", interface, "up", namespace_pid=pid)
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()

    def wait_until_started(self):
        wait_until(lambda: "Ray runtime started" in self._log_path.read_text(), self._process)

    def run_driver(self, *arguments):
        """Run `python *arguments` on this node with `RAY_ADDRESS=auto`."""
        [init_process] = psutil.Process(self._process.pid).children()
        nsenter = ["nsenter", f"--target={init_process.pid}", "--net", "--mount", "--pid"]
        return subprocess.run(
            [*nsenter, sys.executable, *map(str, arguments)],
            env=self._environment | {"RAY_ADDRESS": "auto"},
            capture_output=True,
            text=True,
            timeout=300,
        )

    def disconnect_network(self):
        """Drop the node's packets. Its processes keep running."""
        run_ip_command("link", "set", self._interface, "nomaster")

    def kill_processes(self):
        if self._process.returncode is None:
            self._process.kill()
            self._process.communicate()


class Cluster(ExitStack):
    """A context manager that starts nodes, and kills them all on exit.

    Args:
        log_directory: receives each node's log.
        hidden_directories: appear empty on every node.
        environment: additional variables for every node.
    """

    def __init__(self, log_directory, *, hidden_directories=(), environment=None):
        super().__init__()
        self.token, self._node_count = secrets.token_hex(32), 0
        self._log_directory, self._hidden_directories = log_directory, hidden_directories
        self._environment = {
            **{name: value for name, value in os.environ.items() if name.startswith("AWS_")},
            **_NODE_ENVIRONMENT,
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "RAY_AUTH_TOKEN": self.token,
            **(environment or {}),
        }

    def start_head(self, *ray_options):
        """Start a head node with no CPUs, as the files in cluster/ do."""
        self.head = self._start_node(
            "--head", "--num-cpus=0", f"--dashboard-host={HEAD_IP}", *ray_options
        )
        self.head.wait_until_started()

    def add_workers(self, count, *ray_options):
        """Start `count` nodes with one CPU each, and return them once they have joined."""
        ray_options = (f"--address={HEAD_IP}:6379", "--num-cpus=1", *ray_options)
        nodes = [self._start_node(*ray_options) for _ in range(count)]
        for node in nodes:
            node.wait_until_started()
        return nodes

    def _start_node(self, *ray_options):
        self._node_count += 1
        node = Node(
            self._node_count + 1,
            ray_options,
            self._environment,
            self._hidden_directories,
            self._log_directory,
        )
        self.callback(node.kill_processes)
        return node
