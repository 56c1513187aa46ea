# Every path here is relative, so the checkout may live in a folder with spaces in its name.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.DEFAULT_GOAL := help
.PHONY: bench proof help setup programs demo lint quick test suite wine constraints

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile

setup: $(INSTALLED) ## Create .venv/ and find or install Chromium
	@$(BIN)/python -m compileall -q crawler pipelines
	@$(BIN)/python -m crawler.ladder.browsers.install

programs: ## Find or install the programs that the tests run
	@sh scripts/install_programs.sh git postgresql pgbouncer libreoffice-calc $(ALSO)

demo: setup ## Crawl and audit a small shop on this machine
	@$(BIN)/tiercrawl demo

lint: $(INSTALLED) ## Check style, types and import layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

quick: lint ## Lint, then run the tests that start no crawl, browser or server program
	$(BIN)/pytest -n 2 -m "not programs"

test: lint suite ## Lint, then run the tests

# One worker more than CI has cores, since many tests wait for a server or a browser.
suite: programs setup
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder --durations=15 -m "not long"

wine: ## The quick and smoke tests on Windows CPython, under Wine
	@scripts/wine.sh

PROOFS := proof-long proof-kills proof-machines proof-migration proof-guards proof-scale proof-browser proof-dbt proof-fuzz proof-wheels
.PHONY: $(PROOFS)
KILLS ?= 100
GUARDS := tests/monitor/test_agreement.py \
	tests/spiders/test_bad_night.py tests/reliability/test_histories.py tests/reliability/test_outages.py
PROVE := TIERCRAWL_FULL_SIZE=1 TIERCRAWL_KILLS=$(KILLS) $(BIN)/pytest -s --timeout=0

proof: $(PROOFS) ## The long run, which is all of these:

proof-long: programs setup ## The tests that are too slow for `make test`
	$(BIN)/pytest -n 3 --dist loadfile -m long

proof-kills: programs setup ## 100 kills a spider, 10 on PostgreSQL, failing disks and two machines
	TIERCRAWL_POSTGRES_KILLS=10 $(PROVE) tests/reliability tests/deployment/test_two_nodes.py \
		$(addprefix --ignore=,$(GUARDS))

proof-machines: programs setup ## Workers in network namespaces of their own, one of them cut off; needs root
	$(PROVE) tests/deployment/test_machines.py -k namespaces

proof-migration: programs setup ## A kill before each statement that upgrades a release's database
	$(PROVE) tests/release -k kills

proof-guards: setup ## Bad nights with kills, random histories, and outages in 2,000 pages
	$(PROVE) $(GUARDS)

proof-scale: setup ## One crawl of 200,000 pages, with its memory and time a page
	$(BIN)/python -m benchmarks.long_crawl
	$(PROVE) tests/spiders/test_site_incremental.py

proof-browser: programs setup ## Memory over 2,000 rendered pages
	TIERCRAWL_RENDERS=2000 $(PROVE) tests/reliability/test_recycling.py

proof-dbt: programs setup ## The dbt models, on PostgreSQL
	$(BIN)/python -m venv .venv/dbt && .venv/dbt/bin/pip install --quiet "dbt-core~=1.10.5" dbt-postgres
	TIERCRAWL_DBT="$$PWD/.venv/dbt/bin/dbt" $(BIN)/pytest tests/deployment/test_dbt.py

proof-fuzz: setup ## Two minutes of fuzzing for each group of parsers
	$(BIN)/python scripts/fuzz.py --seconds 120

proof-wheels: $(INSTALLED) $(BIN)/uv ## That no system or Python that we claim needs a compiler; asks the package index
	$(BIN)/python scripts/check_wheels.py

bench: setup ## Measure speed and memory beside the peers, on an otherwise idle machine
	$(BIN)/python -m benchmarks $(ARGS)

constraints: $(BIN)/uv ## Pin new dependencies in constraints.txt, for every system; ARGS=--upgrade renews all
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-emit-package pip --no-emit-package setuptools --no-annotate \
		--custom-compile-command "make constraints" -o constraints.txt $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing tiercrawl and its dependencies into .venv/ ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	@touch $@

$(BIN)/uv: | $(BIN)/pip
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# pip is the last thing that venv writes, so a half-made environment is made again.
$(BIN)/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 16))' 2>/dev/null || { \
		echo "tiercrawl needs Python 3.11 to 3.15, and '$(PYTHON)' is another or missing." \
			"Install one and name it: make setup PYTHON=python3.12" >&2; exit 1; }
	@PYTHON="$(PYTHON)" sh scripts/install_programs.sh python3-venv
	@"$(PYTHON)" -m venv .venv
