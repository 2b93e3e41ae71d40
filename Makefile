PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Installed first if set, for example TORCH=torch==2.13.0, or "torch --index-url ..." for a particular build.
TORCH ?=

.PHONY: install demo test lint gpu-check builtin

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(if $(TORCH),$(BIN)/pip install --quiet $(TORCH))
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q dmmt
	touch $@

demo: install
	@echo "The demo's reactions are made from templates and its spectra are simulated: it shows the system, not the science."
	$(BIN)/python data_shards/demo_corpus.py data_shards/demo/reactions.txt
	$(BIN)/dmmt shard data_shards/demo/reactions.txt --out data_shards/demo/shards --set max_nulls_per_target=8
	$(BIN)/dmmt train data_shards/demo/shards --out runs/demo --preset small --minutes 1.5 --processes 2 --zero 2
	$(BIN)/dmmt score data_shards/demo/shards --model runs/demo --out runs/demo/scores.csv

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/shellcheck slurm/* .ci/run

gpu-check: install
	$(BIN)/python -m tools.gpu_check --out gpu_check.json

# `make builtin SHARDS=...` trains a network on the corpus's shards, and ships it only if it beats the present one.
builtin: install
	$(BIN)/python -m tools.builtin.network train $(SHARDS) runs/builtin
	$(BIN)/python -m tools.builtin.network ship $(SHARDS) runs/builtin
