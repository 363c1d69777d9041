PYTHON ?= python3
BIN := .venv/bin
WEIGHTS ?= local/dinov2-fp16.safetensors
DATA ?= local/imagewoof
# The tests' networks are too small to gain from threads, so the cores go to processes.
run-tests = OMP_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 \
	$(1)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: install demo test lint lowest-check gpu-check s3-check tools-check firefox-check

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/nlclean clean sample_data/images --out demo/clean --split val=0.2 --model model.onnx --overwrite

test: install
	$(call run-tests,$(BIN))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx --yes @biomejs/biome@2.2.4 ci --error-on-warnings

LOWEST ?= .venv-lowest
lowest-check: $(LOWEST)/installed
	$(call run-tests,$(LOWEST)/bin)

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | grep -v setuptools | sed 's/>=/==/' > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/pins.txt --editable '.[dev]'
	touch $@

# Installs nothing, so that it needs no network: it uses .venv if there is one, and else $(PYTHON).
gpu-check: RUNNER = $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
gpu-check:
	$(RUNNER) -m pytest tests/test_cuda.py
	HF_HUB_OFFLINE=1 $(RUNNER) -m benchmarks.gpu $(DATA) --weights $(WEIGHTS)

# A real S3 server, which the tests start on loopback and stop again.
WEED ?= local/seaweedfs/bin/weed
s3-check: install $(WEED)
	NLCLEAN_WEED=$(WEED) $(BIN)/python -m pytest -m s3

local/seaweedfs/bin/weed:
	micromamba create --yes --quiet --prefix $(CURDIR)/local/seaweedfs --channel conda-forge seaweedfs

# Later Playwrights send a command that Firefox 153 ESR does not know.
FIREFOX ?= $(shell command -v firefox || command -v firefox-esr)
firefox-check: install
	$(BIN)/python -m pip install --quiet --upgrade --target local/playwright playwright==1.60.0
	PYTHONPATH=local/playwright NLCLEAN_FIREFOX=$(or $(FIREFOX),$(error Install Firefox, or name it in FIREFOX)) \
		$(call run-tests,$(BIN)) $(shell grep -lE 'playwright|browsing' tests/review/test_*.py)

# Each labeling tool gets an environment of its own, since their pins clash with ours.
TOOLS ?= .venv-tools
tools-check: install $(addprefix $(TOOLS)/,label-studio/installed datumaro/installed fiftyone/installed)
	NLCLEAN_TOOLS=$(TOOLS) $(BIN)/python -m pytest -m tools

$(TOOLS)/%/installed:
	$(PYTHON) -m venv $(TOOLS)/$*
	$(TOOLS)/$*/bin/python -m pip install --quiet $*
	touch $@
