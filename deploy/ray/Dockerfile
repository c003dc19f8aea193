# docker build -t unicap --build-arg TORCH=cu130 . && docker build -t unicap-ray deploy/ray
ARG BASE=unicap
FROM ${BASE}

USER 0
# For KubeRay's probes.
RUN apt-get update -qq \
    && apt-get install -qq -y --no-install-recommends wget \
    && rm -r /var/lib/apt/lists/*
# KubeRay submits a job through the server that comes with `default`.
RUN pip install --no-cache-dir "ray[data,default]==2.61.0" s3fs
USER 10001:10001
