PYTHON ?= python3
PORT ?= 8080
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# $(call need,COMMAND:PACKAGE ...) installs the Debian package of each command that is missing.
need = @missing=$$(for pair in $(1); do \
	    PATH="$$PATH:/usr/sbin" command -v $${pair%:*} >/dev/null || echo $${pair\#*:}; done); \
	[ -z "$$missing" ] || { $(SUDO) apt-get update -qq && \
	    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $$missing; }

.PHONY: help demo install test lint bench protocol lock

help: ## List these commands
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 10

demo: .venv/.station ## Run a simulated station from dusk. PHOTOS=dir puts real photos under its camera
	$(call need,cc:build-essential)
	@mkdir -p build/demo && flock --nonblock build/demo/lock rm -rf build/demo || true
	@exec $(BIN)/station sim --data-dir build/demo --id demo --port $(PORT) --speed 120 --show-login \
	    $(if $(PHOTOS),--photos "$(PHOTOS)")

install: .venv/.everything ## Make .venv, with `station` and every extra

test: lint ## Install what the tests need, and run them
	$(call need,cc:build-essential mosquitto:mosquitto chromium:chromium git:git openssl:openssl)
	$(BIN)/pytest

lint: .venv/.everything ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/.everything ## Time the station through each of its interfaces
	$(call need,cc:build-essential mosquitto:mosquitto)
	PYTHONPATH=tests $(BIN)/python benchmarks/interfaces.py

protocol: ## Write the C and Python sides of firmware_gd32/protocol.toml
	$(PYTHON) firmware_gd32/generate.py

lock: $(BIN)/python ## Pin every dependency in requirements.lock
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-annotate \
	    --no-header pyproject.toml --output-file requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import ensurepip' || $(SUDO) sh -c 'apt-get update && apt-get install -y python3-venv'
	$(PYTHON) -m venv .venv

.venv/.station: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/.everything: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable '.[train,test]'
	@touch $@ .venv/.station
