# PYTHON=python3.13 chooses the Python of a new environment. By default, a suitable one is found.
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/has-dev

.PHONY: demo test test-newest test-lowest test-install test-system test-pipes test-windows lint bench soak docs examples pictures octave

demo: $(VENV)/has-demo octave build/digits/model
	$(BIN)/python examples/demo.py

test: $(READY) octave
	$(BIN)/pytest --numprocesses 2 $(ONLY)

# The newest of everything, freshly resolved, on Octave 11. Needs root and micromamba.
test-newest:
	rm -rf build/newest
	micromamba create --yes --quiet --channel conda-forge --prefix $(CURDIR)/build/newest/python \
	  "python$$(sed -n 's/^requires-python = "\(.*\)"/\1/p' pyproject.toml)"
	$(MAKE) build/newest/venv/has-dev VENV=build/newest/venv PYTHON=build/newest/python/bin/python
	tools/with-octave-11 make test test-system VENV=build/newest/venv

# The lowest versions that pyproject.toml allows, on Octave 10.3. Needs micromamba.
test-lowest: LOWEST = $(CURDIR)/build/lowest
test-lowest: ONLY = $(patsubst %,tests/test_%.py,cli custom_objects derivatives distributed doctor engine_ops engines formats functions hosted layers more_derivatives old_keras order predict ragged sharing state tf1 trust)
test-lowest:
	rm -rf build/lowest
	micromamba create --yes --quiet --channel conda-forge --prefix $(LOWEST)/tools octave=10.3 python=3.11
	$(LOWEST)/tools/bin/python pytf/bootstrap.py $(LOWEST)/venv --python=$(LOWEST)/tools/bin/python \
	  --resolution=lowest-direct --upgrade --extra=all --requirements pyproject.toml
	$(LOWEST)/venv/bin/pip freeze > $(LOWEST)/versions.txt
	UV_CONSTRAINT=$(LOWEST)/versions.txt micromamba run --prefix $(LOWEST)/tools \
	  make test VENV=build/lowest/venv ONLY="$(ONLY)"

# The tests that use Octave, through the transport for Windows
test-pipes: ONLY = -k "octave or faults or hosted or fuzz or sharing"
test-pipes: $(READY) octave
	PYTF_TRANSPORT=pipes $(BIN)/pytest --numprocesses 2 $(ONLY)

# Python for Windows, under Wine. Needs root and micromamba. ONLY=tests runs all that can run there.
test-windows: ONLY = $(patsubst %,tests/test_%.py,cli predict sharing tables user_files)
test-windows: $(READY) octave
	tools/windows-python -m pytest --numprocesses 2 $(ONLY) </dev/null
	$(BIN)/pytest -m wine

# Needs root, mount namespaces and Octave's parallel package.
test-system: $(READY) octave
	$(BIN)/pytest -m system $(ONLY)

# Each route builds an environment of its own, so this takes minutes.
test-install: $(READY) octave
	$(BIN)/pytest -m install --timeout 1800 $(ONLY)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --follow-imports silent $(addprefix pytf/base/system/,files.py named_pipes.py pipe_channel.py processes.py)
	$(BIN)/lint-imports

bench: $(READY) octave
	$(BIN)/python benchmarks/run.py $(ONLY)

soak: $(READY) octave
	$(BIN)/python benchmarks/soak.py

docs: $(READY)
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir doc --doctree-dir build/doctrees doc/pages site

examples: $(READY) octave build/digits/model build/pendulum

# The pictures in doc/ need gnuplot, or another of Octave's graphics toolkits.
pictures: examples
	cd doc/pages/pictures && for name in fit_inputs vector_field saliency fine_tune kalman grad_cam; do \
	  octave-cli --norc --path "$(CURDIR)/inst" --path "$(CURDIR)/examples" \
	    "$(CURDIR)/examples/$$name.m" || exit 1; done
	mkdir -p build/tutorial && cp doc/pages/files/digits.* build/tutorial
	sed -n '/^```octave/,/^```$$/{/^```/!p}' doc/pages/tutorial.md > build/tutorial/steps.m
	cd build/tutorial && octave-cli --norc --path "$(CURDIR)/inst" steps.m && cp seen.png ../../doc/pages/pictures
	$(BIN)/python benchmarks/chart.py

octave:
	@tools/need.sh "command -v $${OCTAVE_EXECUTABLE:-octave-cli}" Octave octave

$(VENV)/has-%: pyproject.toml
	@tools/need.sh "command -v $(or $(PYTHON),python3)" Python python3
	$(or $(PYTHON),python3) pytf/bootstrap.py $(VENV) --python=$(or $(wildcard $(BIN)/python),$(PYTHON)) \
	  --editable ".[$*]"
	@touch $@

build/digits/model: examples/train_digits.py | $(VENV)/has-demo
	$(BIN)/python examples/train_digits.py build/digits

build/pendulum: examples/train_surrogates.py | $(READY)
	$(BIN)/python examples/train_surrogates.py build
