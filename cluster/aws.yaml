# For `ray up`: an on-demand head, and spot workers that scale from zero.
# Set the image and the region, and deploy aws-roles.yaml first: see docs/clusters.md.
cluster_name: factsum
auth_mode: token
max_workers: 54
upscaling_speed: 4.0
idle_timeout_minutes: 2

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu
docker:
  image: my-registry/factsum
  container_name: factsum
  run_options: [--ulimit nofile=65536:65536]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m7a.xlarge
      # The latest Deep Learning Base AMI, with Docker and the NVIDIA driver. EC2 resolves it at each
      # launch. Ray's default AMI has CUDA 11.2, which torch no longer supports.
      ImageId: &ami resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: {Name: factsum-head}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 256, VolumeType: gp3}}
  cpu:
    min_workers: 0
    max_workers: 50
    resources: {}
    node_config:
      InstanceType: m7a.4xlarge
      ImageId: *ami
      InstanceMarketOptions: &spot {MarketType: spot}
      BlockDeviceMappings: *disk
      IamInstanceProfile: &profile {Name: factsum-worker}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {}
    labels: {factsum/node-type: gpu} # Keeps CPU jobs from starting these nodes.
    docker:
      # The launcher adds only --runtime=nvidia, which by itself exposes no GPU.
      worker_run_options: [--gpus all, --env NVIDIA_VISIBLE_DEVICES=all]
    node_config:
      InstanceType: g6.4xlarge
      ImageId: *ami
      InstanceMarketOptions: *spot
      BlockDeviceMappings: *disk
      IamInstanceProfile: *profile

setup_commands: []
head_setup_commands: []
# The dashboard stays on loopback. `ray dashboard cluster/aws.yaml` forwards it over SSH.
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
