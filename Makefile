# Every target sets up what it needs. PYTHON=/path/to/python picks the interpreter for .venv.
BIN := .venv/bin

.PHONY: setup demo test test-quick test-agents test-hosts lint bench screenshots

# Check git and tmux, and install dagmux with its development tools in .venv.
setup: .venv/.installed
	@.ci/needs git tmux

.venv/.installed: pyproject.toml
	@test -x $(BIN)/pip || PYTHON='$(PYTHON)' .ci/needs git tmux venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

# A guided run in a scratch repository; needs no key and no network.
demo: setup
	$(BIN)/dagmux demo $(ARGS)

test: setup
	$(BIN)/pytest -n 3 $(ARGS)

# Before a commit: one run from Gate 1 to landing, and every test that starts no engine and no cockpit.
test-quick: setup
	$(BIN)/pytest -n auto --hypothesis-profile quick -m 'smoke or not (slow or agents)' $(ARGS)

# The real agent programs against a mock model.
test-agents: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/agents/run $(ARGS)

# Real Slurm and Kubernetes, in network namespaces on this machine. Needs root on Linux.
test-hosts: setup
	tests/clusters/run $(ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

screenshots: setup
	$(BIN)/python -m screenshots.make $(ARGS)
