ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt
COPY unicap unicap
COPY model model
COPY service service
COPY train train
RUN python -m pip wheel --no-deps --wheel-dir dist .
RUN sha256sum dist/*.whl > wheel.sha256

FROM ${BASE}

# For the text in SVG pictures.
RUN apt-get update -qq \
    && apt-get install -qq -y --no-install-recommends fonts-liberation \
    && rm -r /var/lib/apt/lists/*

# A folder of PyTorch's index: cpu, or a CUDA build such as cu130. PyPI's torch always brings CUDA.
ARG TORCH=cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/${TORCH}
RUN pip install --no-cache-dir --no-deps --index-url ${TORCH_INDEX} torch torchvision
# The dependencies have a layer of their own, so that a change of code does not fetch them again.
COPY --from=build /src/requirements.txt /usr/local/share/unicap/
RUN pip install --no-cache-dir -r /usr/local/share/unicap/requirements.txt
# Podman's cache does not look inside a mount, and without this would keep the code of the last build.
COPY --from=build /src/wheel.sha256 /usr/local/share/unicap/
RUN --mount=from=build,source=/src/dist,target=/tmp/dist \
    pip install --no-cache-dir --no-deps /tmp/dist/*.whl

# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home unicap \
    && install -d -o unicap -g unicap /cache /models
# A number, since Kubernetes cannot tell that a name is not root.
USER 10001:10001

# The model hub's downloads and unicap's ONNX graphs both go under XDG_CACHE_HOME.
ENV UNICAP_HOST=0.0.0.0 XDG_CACHE_HOME=/cache
EXPOSE 8000 50051

# The first start downloads and exports CLIP. http.client, unlike urllib, ignores a proxy set for that.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('UNICAP_PORT') or 8000)); c.request('GET', '/readyz'); r = c.getresponse(); print(r.read().decode()); raise SystemExit(r.status != 200)"]

ENTRYPOINT ["unicap"]
CMD ["serve"]
