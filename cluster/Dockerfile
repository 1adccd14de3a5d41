# From the repository's root: docker build -f cluster/Dockerfile -t my-registry/factsum .
# One image serves CPU and GPU nodes, as torch brings its own CUDA libraries.
FROM python:3.14-slim

# KubeRay's health checks run wget. Ray's VM launcher runs ps and rsync in every container, and
# ssh in the head's, to set up the workers.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/factsum
COPY pyproject.toml README.md LICENSE ./
COPY summarizer summarizer
COPY ray_jobs ray_jobs

# The paper's parser, with its English model: --build-arg EXTRAS='[stanza]'
ARG EXTRAS=""
ENV STANZA_RESOURCES_DIR=/opt/stanza
RUN pip install --no-cache-dir ".${EXTRAS}" \
    && case "$EXTRAS" in *stanza*) python -c 'import stanza; stanza.download("en")';; esac

RUN useradd --create-home --uid 1000 ray
USER 1000
WORKDIR /home/ray
# The VM launcher mounts the cluster's token at $HOME/.ray/auth_token, and reads HOME from the
# image's ENV. Docker would create a missing .ray as root.
ENV HOME=/home/ray
RUN mkdir .ray

# GKE mounts the NVIDIA driver at /usr/local/nvidia. NVIDIA_VISIBLE_DEVICES is left to the cluster
# files, because here it would expose a node's GPUs to pods that requested none.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV RAY_USAGE_STATS_ENABLED=0
