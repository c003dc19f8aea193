PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH):$(abspath $(VENV))/tools/bin
# Nothing is compiled when installing, so without cached bytecode every start would take twice as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve test lint containers benchmark proto

serve: $(VENV)/.serve
	$(BIN)/unicap serve $(ARGS)

# Three processes for two cores, since many tests wait for a server or a browser.
test: $(VENV)/.dev
	-PYTHON=$(BIN)/python deploy/triton/install-cpu-server.sh $(VENV)/triton
	OMP_NUM_THREADS=1 UNICAP_TEST_TRITON=$(abspath $(VENV))/triton $(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file .ci/mypy-platforms.ini --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --config-file .ci/mypy-platforms.ini --platform darwin --cache-dir .mypy_cache/darwin

containers: $(VENV)/.dev
	.ci/install-tools $(VENV)/tools
	deploy/stand-ins/build.sh
	$(BIN)/pytest -sx tests/deploy/in_containers.py $(ARGS)

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed $(PHOTOS)

proto: $(VENV)/.dev
	$(BIN)/python -m grpc_tools.protoc -I service/rpc --python_out=service/rpc --pyi_out=service/rpc unicap.proto

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.torch: | $(BIN)/pip
	$(BIN)/python deploy/install_cpu_torch.py
	touch $@

# Compiling only what gets imported saves minutes; most of PyTorch and transformers never is.
$(VENV)/.serve: pyproject.toml | $(VENV)/.torch
	$(BIN)/pip install --no-compile -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/.torch
	$(BIN)/pip install --no-compile -e '.[dev]'
	touch $@ $(VENV)/.serve
