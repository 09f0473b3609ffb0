PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LINT_BIN := $(VENV)/lint/bin

# Wheels only, so that pip fails at once instead of compiling. It names a pinned package that has no wheel
# only on standard output, so the end of that is shown on failure.
PIP_INSTALL := -m pip install --only-binary :all:
LOG_OUTPUT := > $(VENV)/pip.log || { tail -n 15 $(VENV)/pip.log; exit 1; }
INSTALL := $(BIN)/python $(PIP_INSTALL) --constraint constraints.txt --build-constraint constraints.txt \
	--config-settings editable_mode=strict

# The tests start hundreds of interpreters, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

# An existing environment keeps the interpreter that created it, whatever PYTHON is now.
ifeq ($(wildcard $(VENV)/pyvenv.cfg),)
    INTERPRETER := $(PYTHON)
    VERSION_HINT := install it, and run make with PYTHON=python3.15
else
    INTERPRETER := $(BIN)/python
    VERSION_HINT := delete $(VENV), and run make again
endif
ifneq ($(shell { $(INTERPRETER) -c 'import sys; print(sys.version_info >= (3, 15))'; } 2> /dev/null),True)
    $(error spacebound requires Python 3.15 or later, which $(INTERPRETER) is not: $(VERSION_HINT))
endif

.PHONY: demo test test-generated lint bench fuzz always

demo: $(VENV)/.base
	$(BIN)/spacebound demo

# The tests of one file share fixtures and compiled programs, so they run in one worker.
test: $(VENV)/.test $(VENV)/.base
	$(BIN)/pytest -n auto --dist loadfile -m "not generated"

# The longest seeded runs of generated programs, which `make test` deselects. Only their files are collected.
GENERATED_TESTS ?= $(shell grep -rl --include='*.py' mark.generated tests)
test-generated: $(VENV)/.test $(VENV)/.base
	$(BIN)/pytest -n auto --dist worksteal -m generated $(GENERATED_TESTS)

fuzz: test-generated
	$(BIN)/python tests/fuzz.py

lint: $(VENV)/.lint $(VENV)/.test $(VENV)/.base
	$(LINT_BIN)/ruff check .
	$(LINT_BIN)/ruff format --check .
	$(LINT_BIN)/mypy --python-executable $(BIN)/python -p spacebound
	PYTHONPATH="$$($(BIN)/python -P -c 'import os, spacebound; print(os.path.dirname(*spacebound.__path__))')" \
		$(LINT_BIN)/lint-imports --no-cache --no-logo

bench: $(VENV)/.bench $(VENV)/.base
	for name in matrix reductions scalar walks startup library graphs sweep tracing turing; do $(BIN)/python bench/$$name.py || exit; done

$(BIN)/pip:
	$(INTERPRETER) -m venv $(VENV)

# A strict editable install links each file, which is what mypy and editors follow. So a new file needs a new install.
$(VENV)/.files: always | $(BIN)/pip
	@find compiler docs/lessons interface machine programs proof -type f -not -name '*.pyc' | sort > $@.new
	@cmp -s $@.new $@ || cp $@.new $@

$(VENV)/.base: pyproject.toml constraints.txt interface/version.py $(VENV)/.files
	@echo "Installing spacebound in $(VENV)"
	@$(INSTALL) --editable . $(LOG_OUTPUT)
	@touch $@

$(VENV)/.test $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(VENV)/.files
	@echo "Installing spacebound[$*] in $(VENV)"
	@$(INSTALL) --editable ".[$*]" $(LOG_OUTPUT)
	@touch $@ $(VENV)/.base

$(VENV)/.lint: requirements-lint.txt | $(BIN)/pip
	$(BIN)/python -m venv $(VENV)/lint
	@$(LINT_BIN)/python $(PIP_INSTALL) --requirement $< $(LOG_OUTPUT)
	@touch $@
