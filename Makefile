PYTHON ?= python3
PROFILE ?= cpu
RUNS := $(basename $(notdir $(wildcard nbs/runs/*.ipynb)))
# A comparison reads what the other runs leave, so it comes last.
REPORTS ?= $(filter-out %_comparison %_adapt %_retrain,$(RUNS)) $(filter %_comparison,$(RUNS))
PACKAGES := salamanca_abbr tibetan_spans _labkit
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
# uv does not read pip's settings, so a local folder of wheels is passed on.
INSTALL := $(BIN)/uv pip install -q --compile-bytecode -p $(BIN)/python -c constraints.txt $(addprefix --find-links ,$(PIP_FIND_LINKS))

.PHONY: demo test test-all install export exported lint lab data reports compare site bench

demo: .venv/base
	@cat data/samples/lines.txt
	$(BIN)/salamanca-abbr infer --input data/samples/lines.txt
	$(BIN)/tibetan-spans predict --input data/samples/tibetan/text.txt

# Two processes fill a laptop's cores, and further threads would only wait for each other.
test: export OMP_NUM_THREADS = 1
test: install
	@$(MAKE) --no-print-directory -j 2 exported lint
	$(BIN)/nbdev-test --n-workers 2
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# Also installs each extra in an environment of its own, and runs the checks on real data.
test-all: test
	$(BIN)/pytest -q -m full

install: .venv/all

export: install
	$(BIN)/nbdev-clean
	$(BIN)/nbdev-export

# Export into a copy: the modules must be what the notebooks give, no more and no fewer.
exported: install
	@copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && \
	cp -RP pyproject.toml nbs .nbdev $(PACKAGES) "$$copy" && \
	(cd "$$copy" && find $(PACKAGES) -name '*.py' -size +0 -delete && "$(CURDIR)/$(BIN)/nbdev-export") && \
	for p in $(PACKAGES); do diff -r -x __pycache__ $$p "$$copy/$$p" || \
	{ echo "$$p differs from nbs/: edit the notebook, then run make export"; exit 1; }; done

lab: install
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/nbs/index.ipynb --LabApp.news_url=None \
	  --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate

data: install
	$(BIN)/python -m _labkit.sources --only "$(ONLY)"

reports: install
	$(BIN)/python -m _labkit.reports --profile $(PROFILE) $(REPORTS)
	$(BIN)/python docs/figures.py

compare: install
	$(BIN)/python -m salamanca_abbr.studies --profile $(PROFILE)
	$(BIN)/python -m tibetan_spans.studies --profile $(PROFILE)

site: install
	@command -v quarto >/dev/null || { echo "make site needs Quarto: https://quarto.org"; exit 1; }
	$(BIN)/nbdev-docs
	cp -R reports _docs/

bench: install
	$(BIN)/python -m benchmarks $(BENCH)
	$(BIN)/python docs/figures.py

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q uv

.venv/base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	@touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e . -r pyproject.toml --all-extras
	@touch $@ .venv/base
