PYTHON ?= python3
BIN := .venv/bin
# Options for a recipe's run.sh, as in: make an4 ARGS="--corpus /data/an4"
ARGS ?=

.PHONY: setup demo an4 census pacrnn multistream bench check test lint

# Where Python may not cache bytecode, every step would otherwise compile its modules anew.
setup: .venv/installed
	@$(BIN)/python -m compileall -q steps_py local
	@$(BIN)/steps-py install-kaldi

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo an4 census pacrnn multistream: setup
	egs/$@/run.sh $(ARGS)

bench: setup
	work=$$(mktemp -d) && $(BIN)/python benchmarks/all_steps.py $(ARGS) "$$work/bench" && rm -r "$$work"

check: setup lint
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m 'not slow'

# In their own order, the long files of tests/recipes do not come last. One process mostly waits for the schedulers.
test: setup
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/shellcheck .ci/run egs/*/*.sh local/*/*.sh
