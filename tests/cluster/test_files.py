"""The files in cluster/, checked against published schemas and Ray's own launcher code."""

import json
import re
import shlex
import tomllib
from importlib.metadata import version
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.version import Version

from ray_jobs.cli.parser import build_parser
from ray_jobs.execution.cluster import CPU_NODE_SELECTOR

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "cluster/Dockerfile").read_text()
IMAGE_ENVIRONMENT = [
    variable for line in re.findall(r"^ENV (.*)", DOCKERFILE, re.M) for variable in line.split()
]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
GPU_NODE_LABELS = {key: value.removeprefix("!") for key, value in CPU_NODE_SELECTOR.items()}


def load_cluster_file(name):
    return yaml.safe_load((ROOT / "cluster" / name).read_text())


@pytest.fixture(params=["raycluster.yaml", "rayjob.yaml"])
def cluster_spec(request):
    spec = load_cluster_file(request.param)["spec"]
    return spec.get("rayClusterSpec", spec)


def test_pods_are_valid_and_read_credentials_from_a_secret(cluster_spec):
    kubernetes_version = kubernetes_validate.utils.latest_version()
    for group in [cluster_spec["headGroupSpec"], *cluster_spec["workerGroupSpecs"]]:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}} | group["template"]
        kubernetes_validate.validate(pod, kubernetes_version, strict=True)
        [container] = pod["spec"]["containers"]
        assert container["envFrom"] == [{"secretRef": {"name": "factsum-s3"}}]
    container["imagee"] = "a"
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(pod, kubernetes_version, strict=True)


def test_autoscaler_reads_resources_and_labels_of_each_group(cluster_spec):
    from ray.autoscaler._private.kuberay import autoscaling_config

    resource = {"metadata": {"name": "a", "namespace": "a"}, "spec": cluster_spec}
    config = autoscaling_config._derive_autoscaling_config_from_ray_cr(resource)
    assert [
        (node_type["resources"]["CPU"], node_type["resources"].get("GPU", 0), node_type["labels"])
        for node_type in config["available_node_types"].values()
    ] == [(0, 0, {}), (7, 0, {}), (7, 1, GPU_NODE_LABELS)]
    assert cluster_spec["authOptions"] == {"mode": "token"}
    assert Version(cluster_spec["rayVersion"]).release[:2] == Version(version("ray")).release[:2]


def test_ray_is_bounded_to_the_tested_minor_version():
    requirements = map(Requirement, PROJECT["project"]["dependencies"])
    [specifier] = [item.specifier for item in requirements if item.name == "ray"]
    major, minor = Version(version("ray")).release[:2]
    candidates = [f"{major}.{minor + offset}.0" for offset in (-1, 0, 1)]
    assert list(specifier.filter(candidates)) == [f"{major}.{minor}.0"]


def test_rayjob_has_a_valid_name_and_command():
    job = load_cluster_file("rayjob.yaml")
    assert len(job["metadata"]["name"]) <= 47
    assert build_parser().parse_args(shlex.split(job["spec"]["entrypoint"])[1:]).out


@pytest.fixture
def aws_config():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(load_cluster_file("aws.yaml"))
    validate_config(config)
    return config


def test_aws_workers_are_spot_and_only_gpu_nodes_are_labelled(aws_config):
    assert [
        (name, "InstanceMarketOptions" in node_type["node_config"], node_type.get("labels"))
        for name, node_type in aws_config["available_node_types"].items()
    ] == [("head", False, None), ("cpu", True, None), ("gpu", True, GPU_NODE_LABELS)]
    assert not aws_config["setup_commands"] + aws_config["head_setup_commands"]


def test_launcher_does_not_fall_back_to_its_default_ami(aws_config):
    from ray.autoscaler._private.aws.config import _check_ami

    _check_ami(aws_config)
    for node_type in aws_config["available_node_types"].values():
        assert re.fullmatch(
            r"resolve:ssm:/aws/.*/latest/ami-id", node_type["node_config"]["ImageId"]
        )


def test_roles_template_lets_the_head_start_the_workers(aws_config, s3_server):
    import boto3

    # The fixture's moto server also serves CloudFormation and IAM.
    boto3.client("cloudformation").create_stack(
        StackName="factsum",
        TemplateBody=(ROOT / "cluster/aws-roles.yaml").read_text(),
        Parameters=[{"ParameterKey": "Bucket", "ParameterValue": "news"}],
        Capabilities=["CAPABILITY_NAMED_IAM"],
    )
    head_role = load_cluster_file("aws-roles.yaml")["Resources"]["HeadRole"]
    statements = head_role["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]
    resources = {statement["Action"]: statement["Resource"] for statement in statements}
    passable_role = resources["iam:PassRole"]["Fn::GetAtt"][0]
    readable_prefix = resources["ssm:GetParameters"].partition(":parameter")[2].removesuffix("*")
    for name, node_type in aws_config["available_node_types"].items():
        node_config = node_type["node_config"]
        [role] = boto3.client("iam").get_instance_profile(
            InstanceProfileName=node_config["IamInstanceProfile"]["Name"]
        )["InstanceProfile"]["Roles"]
        assert ("HeadRole" if name == "head" else passable_role) in role["RoleName"]
        assert node_config["ImageId"].startswith(f"resolve:ssm:{readable_prefix}")


class FakeDockerHost:
    """Replaces the launcher's SSH connection. Records commands, and replies as a new VM would."""

    cluster_name, ssh_user = "factsum", "ubuntu"

    def __init__(self, has_gpu):
        self.commands, self._has_gpu = [], has_gpu

    def run(self, command, **options):
        self.commands.append(command)
        if command == "nvidia-smi" and not self._has_gpu:
            raise OSError("No GPU")
        replies = {
            "command -v docker": "/usr/bin/docker",
            ".Config.Env": json.dumps(IMAGE_ENVIRONMENT),
            ".Runtimes": "nvidia-container-runtime runc",
            "/proc/meminfo": "MemAvailable: 60000000 kB",
        }
        return next((reply for key, reply in replies.items() if key in command), "").encode()


@pytest.mark.parametrize("node_type", ["head", "cpu", "gpu"])
def test_launcher_mounts_the_token_in_home_and_exposes_gpus(aws_config, monkeypatch, node_type):
    from ray.autoscaler._private import command_runner
    from ray.autoscaler._private.auth_token import AUTH_TOKEN_REMOTE_PATH
    from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig

    host = FakeDockerHost(has_gpu=node_type == "gpu")
    monkeypatch.setattr(command_runner, "SSHCommandRunner", lambda: host)
    config = AutoscalingConfig(aws_config, skip_content_hash=True)
    command_runner.DockerCommandRunner(config.get_docker_config(node_type)).run_init(
        as_head=node_type == "head", file_mounts={AUTH_TOKEN_REMOTE_PATH: ""}, sync_run_yet=True
    )

    [docker_run] = [shlex.split(line) for line in host.commands if line.startswith("docker run")]
    user_name = re.search(r"useradd --create-home .* (\w+)$", DOCKERFILE, re.M)[1]
    assert docker_run[docker_run.index("-v") + 1].endswith(f":/home/{user_name}/.ray/auth_token")
    for option in ("--runtime=nvidia", "NVIDIA_VISIBLE_DEVICES=all"):
        assert (option in docker_run) == (node_type == "gpu")


def test_image_has_the_programs_that_ray_runs_in_it():
    [packages] = re.findall(r"apt-get install (.*)", DOCKERFILE)
    assert {"openssh-client", "procps", "rsync", "wget"} <= set(packages.split())


def test_image_has_the_project_python_version_and_packages():
    assert f"\nFROM python:{(ROOT / '.python-version').read_text().strip()}-" in DOCKERFILE
    copied_paths = set(" ".join(re.findall(r"^COPY (.*) ", DOCKERFILE, re.M)).split())
    packages = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert copied_paths == {*packages, PROJECT["project"]["readme"], "pyproject.toml", "LICENSE"}
