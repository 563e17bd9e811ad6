# Every dependency has a wheel for 3.11 and 3.12, so one of those is taken if it is there.
HAS_WHEELS := import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 12)))
PYTHON ?= $(firstword $(foreach name,python3 python3.12 python3.11,$(shell $(name) -c '$(HAS_WHEELS)' 2>/dev/null && echo $(name))) python3)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test bench lint stubs constraints

run: .venv/serving
	$(BIN)/fourtell up $(ARGS)

test: .venv/developing
	$(BIN)/pytest $(ARGS)

bench: .venv/developing
	$(BIN)/python -m benchmarks.bench $(ARGS)

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/python scripts/generate_stubs.py --check

stubs: .venv/developing
	$(BIN)/python scripts/generate_stubs.py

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
