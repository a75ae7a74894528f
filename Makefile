# `make run` and `make test` set up all that they need, in .venv.
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
HERMES := $(or $(HERMES_HOME),$(HOME)/.hermes)

# Without cached bytecode, each of the many processes that the tests start would compile it all again.
unexport PYTHONDONTWRITEBYTECODE
# An editable install leaves that to the first start, and a service may not write to this folder.
COMPILE := $(BIN)/python -m compileall -q hermes_otel

.PHONY: run demo test lint tools bench soak fuzz clean

run: $(VENV)/.installed ## Follow your Hermes home. More flags: make run ARGS="--notify ..."
	@if [ -d "$(HERMES)/logs" ] || [ -e "$(HERMES)/state.db" ] || [ -d "$(HERMES)/profiles" ] \
		|| [ -n "$(filter --home% --config%,$(ARGS))$(HERMES_SIDECAR_HOMES)$(HERMES_SIDECAR_CONFIG)" ]; then \
		exec $(BIN)/hermes-otel run $(ARGS); \
	else \
		echo "No Hermes home at $(HERMES) (set HERMES_HOME to use another). Starting the demo." >&2; \
		exec $(BIN)/hermes-otel demo $(ARGS); \
	fi

demo: $(VENV)/.installed ## Replay the bundled sample
	@$(BIN)/hermes-otel demo $(ARGS)

test: $(VENV)/.developing ## Run the tests. One that needs a missing outside program skips
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: $(VENV)/.developing ## ruff, mypy --strict and the layer rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: $(VENV)/.developing ## Install real Hermes releases and Phoenix into .tools, for the tests
	scripts/install-tools $(BIN)

bench: $(VENV)/.developing ## Measure all that docs/performance.md reports
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(VENV)/.developing ## Kill the sidecar 500 times while a home grows
	$(BIN)/python -m benchmarks.soak $(ARGS)

fuzz: $(VENV)/.developing ## Fuzz the log and transcript parsers
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m benchmarks.fuzz $(ARGS)

clean:
	rm -rf $(VENV) .tools dist

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed, and none is on PATH." >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	@$(COMPILE)
	@touch $@

$(VENV)/.developing: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@$(COMPILE)
	@touch $@ $(VENV)/.installed
