PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := $(BIN)/mii-memory --db .demo/store.db

export ORT_DISABLE_TELEMETRY := 1
# As the command does for itself: idle BLAS threads would spin on the cores that other tests need.
quick test coverage: export OPENBLAS_NUM_THREADS := 1

# Where `make tools` installs. Debian has pgbouncer in /usr/sbin.
export TEST_TOOLS ?= $(CURDIR)/.tools
test coverage: export PATH := $(PATH):$(TEST_TOOLS)/programs/bin:/usr/sbin
export POWERSHELL_TELEMETRY_OPTOUT := 1
export POWERSHELL_UPDATECHECK := Off

.PHONY: demo quick test coverage lint bench postgres tools clients programs plugins bundle dist

demo: $(VENV)/installed
	@rm -rf .demo
	$(DEMO) set "Deploys go out from main, on Tuesdays" -t deploy
	$(DEMO) set "The user prefers tabs over spaces" -t style
	$(DEMO) set "Database migrations must be reversible" -t database
	$(DEMO) set "We use npm" -t tooling
	$(DEMO) set "We moved from npm to pnpm" -t tooling
	@echo; echo "No memory has a word of this question:"
	$(DEMO) get "can a schema change be undone?" --limit 1 --pretty
	@echo "A correction leads the fact that it corrects:"
	$(DEMO) get "which package manager?" --limit 2 --pretty
	@echo "Ask your own: $(DEMO) get \"...\" --pretty"
	@echo "Open the explorer on this store: $(DEMO) explorer"

# A smoke test of each door, and the direct tests of the rules.
QUICK := tests/test_doors.py $(wildcard $(addprefix tests/memories/,rules write text callers storage output))

quick: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto -m "not postgres and not browser" $(QUICK)

# TESTS narrows these two, as in `make coverage TESTS=tests/memories/write`.
test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto $(TESTS)

coverage: $(VENV)/installed-dev
	@rm -rf .coverage-data
	$(BIN)/coverage run -m pytest -q -n auto $(TESTS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

# For the tests and benchmarks of PostgreSQL. POSTGRES_BIN names one that is installed already.
postgres:
	micromamba create --yes --quiet --prefix $(or $(PREFIX),$(CURDIR)/.postgres) --channel conda-forge postgresql pgvector

tools: clients programs

CLIENTS := @anthropic-ai/claude-code@2.1.358 @anthropic-ai/mcpb@2.1.2 @google/gemini-cli@0.72.0 \
	@openai/codex@0.177.3 @opencode/cli@2.2.5 axe-core@4.14.1
NPM := npm --prefix "$(TEST_TOOLS)/clients" --no-audit --no-fund --no-update-notifier --loglevel error

# For tests/clients, and axe-core for the explorer's pages.
# Only two install scripts are run, which put those clients' binaries in place.
clients:
	mkdir -p "$(TEST_TOOLS)/clients"
	$(NPM) install --save-exact --ignore-scripts $(CLIENTS)
	$(NPM) rebuild @anthropic-ai/claude-code @opencode/cli

APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -qq

programs:
	micromamba create --yes --quiet --prefix "$(TEST_TOOLS)/programs" --channel conda-forge \
		actionlint=1.7 caddy=2.11 powershell=7.6
	PATH="$$PATH:/usr/sbin" command -v pgbouncer || \
		{ $(APT) update && $(APT) install --no-install-recommends pgbouncer >/dev/null; }

# Writes the plugins' files again; see docs/plugins.md.
plugins: $(VENV)/installed
	$(BIN)/python -m plugins.generate

MCPB ?= $(TEST_TOOLS)/clients/node_modules/.bin/mcpb

bundle: $(VENV)/installed
	@command -v "$(MCPB)" >/dev/null || $(MAKE) clients
	@rm -rf build/bundle && mkdir -p dist
	$(BIN)/python -m plugins.gather build/bundle
	"$(MCPB)" pack build/bundle dist/mii-memory.mcpb >/dev/null
	@echo "Wrote dist/mii-memory.mcpb."

# A wheel that holds the model; see docs/configuration.md.
DIST ?= dist

dist: $(VENV)/installed-dev
	$(BIN)/python -m deploy.dist "$(DIST)"

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# docs/benchmarks.md says what each variable names.
WORK ?= $(HOME)/.cache/mii-memory-benchmarks
PEER_PYTHON ?= $(PYTHON)
BESIDE_RELEASE = $(if $(RELEASE),--release $(RELEASE))
DATA = $(foreach name,LOCOMO COSQA,$(or $($(name)),$(error Set $(name); see docs/benchmarks.md)))

bench: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench,postgres]"
	$(BIN)/python -m benchmarks.exchange $(DATA) $(REPOSITORIES) --work $(WORK)
	$(BIN)/python -m benchmarks.explorer $(DATA) $(REPOSITORIES) --work $(WORK)
	$(BIN)/python -m benchmarks.speed $(DATA) $(REPOSITORIES) --work $(WORK) --peer-python $(PEER_PYTHON)
	$(BIN)/python -m benchmarks.team $(DATA) $(REPOSITORIES) --work $(WORK)
	$(BIN)/python -m benchmarks.load $(DATA) $(REPOSITORIES) $(BESIDE_RELEASE)
	$(BIN)/python -m benchmarks.hooks $(LOCOMO) --work $(WORK) $(BESIDE_RELEASE)
	$(BIN)/python -m benchmarks.retention $(DATA) $(REPOSITORIES) --work $(WORK)
	$(BIN)/python -m benchmarks.recall $(DATA) --work $(WORK) --ablate
	$(BIN)/python -m benchmarks.unasked
	$(BIN)/python -m benchmarks.charts $(WORK)

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@
