# Needs only Python 3.11+ and make. Example: make run ARGS="--port 8080 --no-keycloak"
PYTHON ?= python3
VENV ?= .venv
JOBS ?= 3
BIN := $(VENV)/bin

.PHONY: run test test-quick bench screenshots dump chart messages lint lock

run: $(VENV)/.requirements
	@exec $(BIN)/python -m portal local $(ARGS)

test: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest -n $(JOBS) --dist loadgroup $(ARGS)

test-quick: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest -n auto --dist worksteal -m "not server" $(ARGS)

bench: $(VENV)/.requirements
	$(BIN)/python -m benchmarks $(ARGS)

screenshots: $(VENV)/.requirements-dev
	$(BIN)/python -m pytest tests/screenshots.py tests/addons/apps/node/screenshots.py

dump: $(VENV)/.requirements-dev
	$(BIN)/python -m tests.upgrades.write

chart: $(VENV)/.requirements-dev
	$(BIN)/python -m deploy.generate

messages: $(VENV)/.requirements-dev
	$(BIN)/python -m tests.languages.catalogues $(ARGS)

# The local settings have every add-on on. `python -m portal` would switch them off.
lint: export DJANGO_SETTINGS_MODULE = portal.settings.local
lint: $(VENV)/.requirements-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PORTAL_DATABASE_URL=sqlite://:memory: $(BIN)/python -m django makemigrations --check --dry-run

COMPILE = $(BIN)/uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate

lock: $(VENV)/.requirements-dev
	$(COMPILE) -o requirements.txt $(ARGS)
	$(COMPILE) --extra dev -c requirements.txt -o requirements-dev.txt $(ARGS)

$(VENV)/.requirements $(VENV)/.requirements-dev: $(VENV)/.%: %.txt | $(BIN)/pip
	@echo "Installing $< into $(VENV)"
	@$(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check -r $<
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed. Name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
