# Needs Python 3.11 or later, Rust, a C compiler and make. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)

.PHONY: build demo test test-oldest test-minimal lint format bench quality docs dist crates

build: .venv/.dev
	$(BIN)/maturin develop --release

demo: .venv/.base
	$(BIN)/maturin develop --release
	$(BIN)/python examples/tour.py output

test: build
	cargo test --workspace --exclude tabsight-bindings
	$(BIN)/pytest

# The Python tests on the oldest dependencies allowed, and without any optional ones.
test-oldest: INSTALL = --resolution lowest-direct --group test
test-minimal: INSTALL = --group test-minimal
test-oldest test-minimal: .venv/.release
	rm -rf target/$@
	$(BIN)/maturin build --release --out target/$@/wheel
	$(BIN)/uv venv --python $(BIN)/python target/$@/venv
	$(BIN)/uv pip install --python target/$@/venv $(INSTALL) -r pyproject.toml target/$@/wheel/*.whl
	target/$@/venv/bin/pytest tests

lint: build
	cargo fmt --check
	cargo clippy --workspace --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest tabsight._core --mypy-config-file pyproject.toml --allowlist tests/stubtest_allowlist.txt

format: .venv/.dev
	cargo fmt
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

bench: build .venv/.bench
	$(BIN)/python -m benchmarks $(WORKLOADS)

quality: build .venv/.bench
	$(BIN)/python -m benchmarks.quality $(STUDIES)

docs: build .venv/.docs
	$(BIN)/mkdocs build --strict

# On Linux: an sdist, and a wheel that Zig links against glibc 2.17 so that it runs on old systems.
dist: .venv/.release
	rm -rf dist
	$(BIN)/maturin sdist --out dist
	$(BIN)/maturin build --release --locked --zig --compatibility manylinux2014 --out dist

crates:
	cargo package $(addprefix -p tabsight-,base additive mi complexity rules forest difficulty cluster-explain)

.venv/.base:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@

# Installs one of the dependency groups of pyproject.toml.
.venv/.%: .venv/.base pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
