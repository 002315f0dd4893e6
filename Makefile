# Needs Python 3.11 or later, Rust and make. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)

.PHONY: build demo test lint format bench

build: .venv/.dev
	$(BIN)/maturin develop --release

demo: .venv/.base
	$(BIN)/maturin develop --release
	$(BIN)/python examples/tour.py output

test: build
	cargo test --workspace --exclude tabsight-bindings
	$(BIN)/pytest

lint: build
	cargo fmt --check
	cargo clippy --workspace --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest tabsight._core --mypy-config-file pyproject.toml

format: .venv/.dev
	cargo fmt
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

bench: build .venv/.bench
	$(BIN)/python -m benchmarks $(WORKLOADS)

.venv/.base:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@

# Installs one of the dependency groups of pyproject.toml.
.venv/.%: .venv/.base pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
