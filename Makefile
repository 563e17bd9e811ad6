# Any Python from 3.11 on will do. 3.11 and 3.12 come first, since the local Triton server needs one of them.
first_python = $(firstword $(foreach name,python3 python3.13 python3.14 python3.12 python3.11,\
	$(shell $(name) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < $(1))' 2>/dev/null && echo $(name))))
PYTHON ?= $(or $(call first_python,(3, 13)),$(call first_python,(4,)),python3)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

ENGINE ?= docker
REPOSITORY ?= fourtell
TAG ?= $(shell sed -n 's/^appVersion: //p' deploy/helm/fourtell/Chart.yaml)
IMAGES ?= gateway card ponzi sentiment sarcasm store adapt ingest stream feed all

.PHONY: run check quick-test test bench lint stubs docs images constraints

run: .venv/serving
	$(BIN)/fourtell up $(ARGS)

check: .venv/developing
	@$(MAKE) --no-print-directory --jobs=2 lint quick-test

# The tests that need no server. harness/needs.py leaves the others out.
quick-test: .venv/developing
	FOURTELL_TEST_QUICK=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -rfE -m 'not slow' -n auto --maxprocesses 8 $(ARGS)

test: .venv/developing
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

bench: .venv/developing
	$(BIN)/python -m benchmarks.bench $(ARGS)

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/python scripts/generate_stubs.py --check
	$(BIN)/python scripts/generate_docs.py --check

stubs: .venv/developing
	$(BIN)/python scripts/generate_stubs.py

docs: .venv/developing
	$(BIN)/python scripts/generate_docs.py

# REPOSITORY-card:TAG and so on. `all` is REPOSITORY:TAG.
images:
	for image in $(IMAGES); do \
		name=$(REPOSITORY)-$$image; \
		$(ENGINE) build --file deploy/Dockerfile --build-arg IMAGE=$$image --tag $${name%-all}:$(TAG) $(ARGS) . || exit; \
	done

# Pins what is installed now. Upgrade a package in .venv, run the tests, then run this.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable --exclude torch > constraints.txt
	$(BIN)/python -c "from importlib.metadata import version; print('torch==' + version('torch').split('+')[0])" >> constraints.txt

$(BIN)/python:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Fourtell needs Python 3.11 or later')"
	$(PYTHON) -m venv .venv

.venv/serving: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Fourtell into .venv"
	@$(PIP) --editable .
	@touch $@

# PyPI's torch for Linux brings several GB of CUDA, so the CPU build is looked for first:
# among pip's local wheels, then in PyTorch's own index.
.venv/developing: .venv/serving
	@echo "Installing the training and test packages"
	@-$(PIP) --no-deps --no-index torch 2>/dev/null || \
		$(PIP) --no-deps --index-url https://download.pytorch.org/whl/cpu torch
	@$(PIP) --editable '.[train,kafka,dev]'
	@touch $@
