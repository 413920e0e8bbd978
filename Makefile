PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test test-install lint bench soak docs examples pictures octave

demo: $(READY) octave build/digits/model
	$(BIN)/python examples/demo.py

test: $(READY) octave
	$(BIN)/pytest --numprocesses 2

# Each route builds an environment of its own, so this takes minutes.
test-install: $(READY) octave
	$(BIN)/pytest -m install --timeout 1800

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) octave
	$(BIN)/python benchmarks/run.py $(ONLY)

soak: $(READY) octave
	$(BIN)/python benchmarks/soak.py

docs: $(READY)
	$(BIN)/mkdocs build --strict --config-file doc/mkdocs.yml

examples: $(READY) octave build/digits/model build/pendulum

# The pictures in doc/ need gnuplot, or another of Octave's graphics toolkits.
pictures: examples
	cd doc/pages/pictures && for name in fit_inputs vector_field saliency; do \
	  octave-cli --norc --path "$(CURDIR)/inst" --path "$(CURDIR)/examples" \
	    "$(CURDIR)/examples/$$name.m" || exit 1; done
	$(BIN)/python benchmarks/chart.py

octave:
	@tools/need.sh "command -v $${OCTAVE_EXECUTABLE:-octave-cli}" Octave octave

$(READY): pyproject.toml
	@tools/need.sh "$(PYTHON) -c 'import ensurepip'" "Python's venv module" python3-venv
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@

build/digits/model: examples/train_digits.py | $(READY)
	$(BIN)/python examples/train_digits.py build/digits

build/pendulum: examples/train_surrogates.py | $(READY)
	$(BIN)/python examples/train_surrogates.py build
