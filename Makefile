PYTHON ?= python3
STACK ?= skillkeep
BIN := .venv/bin

export SAM_CLI_TELEMETRY := 0

.PHONY: run model install test-tools test test-opt-in lint bench generate build deploy

# `make run STATE=` keeps nothing, and `make run EXAMPLES=` loads nothing.
STATE := $(or $(XDG_STATE_HOME),$(HOME)/.local/state)/skillkeep/run
EXAMPLES := examples/skills --data examples/data
MODEL := $(if $(filter --model --model=%,$(ARGS)),,--model built-in)

run: .venv/.product
	@$(BIN)/skillkeep serve $(EXAMPLES) $(if $(STATE),--state '$(STATE)') $(MODEL) $(ARGS)

model: .venv/.product
	@$(BIN)/python -m skillkeep_cli.dev_server.built_in

install: .venv/.product

# The system's packages come first, since on Debian even a virtual environment needs one.
test-tools:
	@$(PYTHON) tests/programs.py packages
	@$(MAKE) --no-print-directory --silent .venv/.tools
	@PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python tests/programs.py browser

# Three workers keep two cores busy, since tests spend a third of their time waiting.
test: test-tools
	$(BIN)/python -m skillkeep_cli.dev_server.sandbox_libraries
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

test-opt-in: .venv/.tools .venv-sam/.installed
	$(BIN)/pytest -m opt_in $(ARGS)

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/cfn-lint template.yaml

bench: .venv/.tools .venv-fastmcp/.installed
	cd tests && PYTHONPATH=../infra ../$(BIN)/python -m benchmarks --fastmcp-python ../.venv-fastmcp/bin/python \
		$(if $(CORPUS),--corpus '$(abspath $(CORPUS))') $(ARGS)

generate: .venv/.product
	$(BIN)/python infra/generate.py infra

# Lambda's code folder is read-only and SAM zips with dates of 1980, so the bytecode must be
# shipped, and must not depend on dates. It is specific to the runtime's Python version.
# All functions but the sandbox are built alike, so one is compiled, and each gets its part of that.
# olefile ships one module for Python 2, which it never imports under Python 3.
COMPILE := python3.13 -m compileall -q -f -j 0 -d /var/task --invalidation-mode unchecked-hash -x olefile2
build: .venv-sam/.installed .venv/.product
	.venv-sam/bin/sam validate --lint --region us-east-1
	.venv-sam/bin/sam build
	$(COMPILE) .aws-sam/build/HealthFunction
	$(BIN)/python infra/packages.py .aws-sam/build

# The steps around `sam deploy` must reach the account and region that ARGS gave it.
argument = $(patsubst --$(1)=%,%,$(filter --$(1)=%,$(subst --$(1) ,--$(1)=,$(strip $(ARGS)))))
AS_PROFILE = $(addprefix AWS_PROFILE=,$(call argument,profile))
ON_AWS = $(AS_PROFILE) $(BIN)/skillkeep
THE_STACK = --stack $(STACK) $(addprefix --region=,$(call argument,region))
# SAM demands a repository of any template with an image, though it pushes nothing for this one.
# The command is not shown, since PackageIndex may hold a password.
deploy: build
	@image=$$($(AS_PROFILE) $(BIN)/python infra/sandbox_image.py $(THE_STACK) $(PARAMETERS)) && \
	set -- $(PARAMETERS) $$image && \
	.venv-sam/bin/sam deploy --stack-name $(STACK) --resolve-s3 --capabilities CAPABILITY_IAM \
		--image-repository localhost/unused --no-fail-on-empty-changeset \
		$${1:+--parameter-overrides} "$$@" $(ARGS)
	$(ON_AWS) init --if-no-key $(THE_STACK)
	$(ON_AWS) doctor --deep $(THE_STACK)

.venv/.product: pyproject.toml functions/requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Skillkeep needs Python 3.11 or later. Try: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c functions/requirements.txt -c requirements-dev.txt -e '.[built-in]'
	@touch $@

.venv/.tools: .venv/.product
	$(BIN)/pip install -q -r functions/requirements.txt -r requirements-dev.txt
	@touch $@

# These have environments of their own, because their pins clash with the project's.
.venv-%/.installed: infra/requirements/%.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install -q -r $<
	@touch $@
