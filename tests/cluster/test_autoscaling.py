"""Jobs under Ray's real autoscaler, on a cluster whose workers are scaled to zero.

Ray's fake node provider starts each "instance" as a raylet beside the head. The drivers below run
on the head, through this module's `__main__`. The tests share the cluster, and run in order.
"""

import json
import sys
import time

import pytest
import yaml

from tests.nodes import HEAD_IP, ROOT, Cluster, create_network_namespace
from tests.samples import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    from ray.autoscaler._private.fake_multi_node import node_provider

    config = yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())
    gpu_labels = config["available_node_types"]["gpu"]["labels"]
    worker = {"node_config": {}, "min_workers": 0, "max_workers": 1}
    resources = {"CPU": 2, "object_store_memory": 200_000_000}
    config["available_node_types"] = {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "cpu": worker | {"resources": resources},
        "gpu": worker
        | {"resources": resources | {"GPU": 1}, "labels": gpu_labels, "max_workers": 2},
    }
    config["provider"] = {
        # The type "fake_multinode" reads a defaults file that Ray's wheel omits.
        "type": "external",
        "module": f"{node_provider.__name__}.FakeMultiNodeProvider",
        "gcs_address": f"{HEAD_IP}:6379",
        "launch_multiple": True,
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    }
    config |= {"head_node_type": "ray.head.default", "idle_timeout_minutes": 10, "docker": {}}
    config |= {"head_start_ray_commands": [], "worker_start_ray_commands": []}
    config |= {"initialization_commands": [], "worker_setup_commands": [], "file_mounts": {}}
    config["cluster_synced_files"] = []
    directory = tmp_path_factory.mktemp("autoscaling")
    (directory / "config.json").write_text(json.dumps(config))
    environment = {
        "PYTHONPATH": str(ROOT),
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "RAY_CLOUD_INSTANCE_ID": node_provider.FAKE_HEAD_NODE_ID,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": node_provider.FAKE_HEAD_NODE_ID,
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_DATA_MIN_GAP_BETWEEN_AUTOSCALING_REQUESTS": "1",
        "RAY_DATA_CLUSTER_UTIL_AVG_WINDOW_S": "1",
    }
    with create_network_namespace(), Cluster(directory, environment=environment) as cluster:
        cluster.start_head(f"--autoscaling-config={directory}/config.json")
        yield cluster.head


def run_driver(head, driver):
    process = head.run_driver("-m", "tests.cluster.test_autoscaling", driver.__name__)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout.splitlines()[-1])


def get_cluster_size():
    from ray_jobs.execution.cluster import get_resource_count

    return {resource: get_resource_count(resource) for resource in ("CPU", "GPU")}


def drive_summarize_dataset():
    import ray.data

    from ray_jobs import summarize_dataset

    size_before = get_cluster_size()
    dataset = ray.data.from_items([{"text": "The mill closed."}])
    [batch] = summarize_dataset(dataset, model="lead").iter_batches(batch_format="pyarrow")
    return [size_before, batch["summary"].to_pylist(), get_cluster_size()]


def test_summarize_dataset_scales_from_zero(head):
    result = run_driver(head, drive_summarize_dataset)
    assert result == [{"CPU": 0, "GPU": 0}, ["The mill closed."], {"CPU": 2, "GPU": 0}]


class SleepingWorker:
    def setup(self):
        pass

    def process_item(self, seconds):
        time.sleep(seconds)


def drive_saturating_cpu_job():
    from ray_jobs.execution.actor_pool import ActorPool

    list(ActorPool(SleepingWorker()).map_unordered([0.25] * 120))
    return get_cluster_size()


def test_cpu_job_starts_no_gpu_node_when_the_cpu_group_is_full(head):
    assert run_driver(head, drive_saturating_cpu_job) == {"CPU": 2, "GPU": 0}


def drive_gpu_requests():
    from ray_jobs.execution.cluster import check_cluster, wait_for_gpu
    from ray_jobs.execution.gpu_pool import create_gpu_pool

    gpu_counts = [get_cluster_size()["GPU"]]
    check_cluster(reads=[], gpus=2)
    wait_for_gpu()  # As `train` does.
    gpu_counts.append(get_cluster_size()["GPU"])
    with create_gpu_pool(2, None) as pool:  # As `summarize` does.
        wait_until(lambda: len(pool.wait_for_actors()) == 2)
    return [*gpu_counts, get_cluster_size()["GPU"]]


def test_gpu_requests_scale_the_gpu_group_from_zero(head):
    assert run_driver(head, drive_gpu_requests) == [0, 1, 2]


if __name__ == "__main__":
    from ray_jobs.startup import start_ray

    start_ray()
    print(json.dumps(globals()[sys.argv[1]]()))
