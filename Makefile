# Each target builds the environment that it needs, so all of them work in a fresh clone.
# The Python of .python-version is used where it is installed, and otherwise any later one.
WANTED := $(shell cat .python-version)
PYTHON ?= $(shell for name in python$(WANTED) python3 python3.15; do \
	$$name -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 14))' 2>/dev/null && echo $$name && break; done)
VENV := .venv
BIN := $(abspath $(VENV))/bin
SPARK_TESTS := tests/spark tests/ml tests/analysis tests/io

# spark-submit finds PySpark, and the workers their Python, through PATH.
RUN := PATH="$(BIN):$$PATH" SPARK_LOCAL_IP=127.0.0.1

.PHONY: demo test check test-slow test-connect test-platforms bench api dist java

# Spark's launcher gives the JVM two options that it warns of, before any job could prevent it.
JVM_NOISE := /^WARNING: (Using incubator modules|package sun.security.action)/d

demo: SHELL := bash
demo: java $(VENV)/.has-package
	set -o pipefail; $(RUN) spark-submit --master 'local[*]' \
		jobs/train.py examples/weather.csv --label 'Play?' 2>&1 | sed -E '$(JVM_NOISE)'

test: java $(VENV)/.has-dev
	$(RUN) pytest --numprocesses 2 --dist loadfile $(ARGS)

check: $(VENV)/.has-dev
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy

test-slow: java $(VENV)/.has-dev
	$(RUN) pytest -m slow $(ARGS)

test-connect: java $(VENV)/.has-dev $(VENV)/.has-connect
	$(RUN) SPARKID3_TEST_CONNECT=1 pytest $(SPARK_TESTS) $(ARGS)

test-platforms: java $(VENV)/.has-dev $(VENV)/.has-connect $(VENV)/.has-platforms
	@command -v mvn >/dev/null || { echo 'These tests need Maven (mvn) and a JDK.' >&2; exit 1; }
	$(RUN) pytest -m platform tests/platforms $(ARGS)

bench: java $(VENV)/.has-bench
	$(RUN) python -m benchmarks.run $(ARGS)

api: $(VENV)/.has-package
	$(RUN) python docs/make_api.py

# A pure-Python wheel is already an importable zip, but --py-files goes by the extension.
dist: $(VENV)/.has-dev
	rm -f dist/sparkid3*
	$(RUN) python -m build
	cp dist/sparkid3-*.whl dist/sparkid3.zip

java:
	@bash .ci/ensure-java

$(VENV)/pyvenv.cfg:
	@test -n '$(PYTHON)' || \
		{ echo 'Python $(WANTED) or later is needed. Name one: make PYTHON=/path/to/python ...' >&2; exit 1; }
	$(PYTHON) -m venv $(@D) || { rm -f $@; exit 1; }

$(VENV)/.has-package: pyproject.toml | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@ $(VENV)/.has-package
