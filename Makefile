PYTHON ?= python3
PORT ?= 8080
DATA ?= $(wildcard ../shared/data)
ifneq ($(filter bench-teach bench-yolo bench-a72,$(MAKECMDGOALS)),)
$(if $(DATA),,$(error Give DATA=dir, the folder of the public photos))
endif
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# $(call need,COMMAND:PACKAGE ...) installs the Debian package of each missing command or file.
need = @missing=$$(for pair in $(1); do \
	    PATH="$$PATH:/usr/sbin" command -v $${pair%:*} >/dev/null || [ -e $${pair%:*} ] || echo $${pair\#*:}; done); \
	[ -z "$$missing" ] || { $(SUDO) apt-get update -qq && \
	    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $$missing; }

# $(call conda,FOLDER,PACKAGE) installs a package of conda-forge's.
conda = @command -v micromamba >/dev/null || { echo "Install micromamba, for $(2)."; exit 1; }; \
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(1)" --channel conda-forge $(2)

FONT := /usr/share/fonts/truetype/wqy/wqy-microhei.ttc
FIRMWARE := $(wildcard $(addprefix firmware_gd32/,*.h core/* drivers/* board/*))
C_FLAGS := -std=gnu11 -g -Wall -Wextra -Wconversion -Wshadow -Werror

.PHONY: help demo install test test-long lint firmware fuzz \
    bench bench-features bench-panel bench-data bench-fleet bench-teach bench-yolo bench-a72 protocol schema lock

help: ## List these commands
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 16

demo: .venv/.station ## Run a simulated station from dusk, and a fleet server. PHOTOS=dir puts real photos under its camera
	$(call need,$(FONT):fonts-wqy-microhei)
	@mkdir -p build/demo && flock --nonblock build/demo/lock rm -rf build/demo; mkdir -p build/demo
	@flock --nonblock build/demo/lock true || { echo "A demo is already running."; exit 1; }
	@$(BIN)/station cloud --data-dir build/demo/cloud --port 0 >build/demo/cloud.txt & others=$$!; \
	trap 'kill $$others 2>/dev/null' EXIT; \
	until [ -s build/demo/cloud.txt ]; do kill -0 $$others || exit 1; sleep 0.1; done; \
	$(BIN)/station cloud add-station demo --data-dir build/demo/cloud >build/demo/settings.toml; \
	$(BIN)/station panel --token-file build/demo/token \
	    $(if $(DISPLAY)$(WAYLAND_DISPLAY),,--browser 0) & others="$$others $$!"; \
	(until [ -s build/demo/url ]; do sleep 0.2; done; sleep 0.2; cat build/demo/cloud.txt) & \
	others="$$others $$!"; \
	$(BIN)/station sim --data-dir build/demo --port $(PORT) --speed 120 --season --show-login \
	    $(if $(PHOTOS),--photos "$(PHOTOS)") & trap "kill $$!; wait $$!" INT TERM; wait $$!

install: .venv/.everything ## Make .venv, with `station` and every extra

test: lint firmware build/fuzzer build/renode ## Install what the tests need, and run them
	$(call need,cc:build-essential mosquitto:mosquitto chromium:chromium git:git openssl:openssl \
	    /usr/lib/postgresql:postgresql nginx:nginx-light ip:iproute2 \
	    stm32flash:stm32flash Xvfb:xvfb xdotool:xdotool $(FONT):fonts-wqy-microhei)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-long: .venv/.everything build/seaweedfs build/home-assistant ## 120 nights of faults, every crash, card writes, floods, fuzzing, S3 and Home Assistant
	$(call need,ip:iproute2 strace:strace cc:build-essential mosquitto:mosquitto /usr/lib/postgresql:postgresql)
	$(BIN)/pytest tests/long
	WHOLE_DAYS=1 $(BIN)/pytest tests/test_uplink.py -k seven_days

lint: .venv/.everything ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

firmware: build/firmware.bin ## Build the GD32F103's firmware, as build/firmware.elf and .bin

fuzz: .venv/.everything build/fuzzer ## Fuzz the firmware's parsers for ten minutes
	FUZZ_SECONDS=600 $(BIN)/pytest -s tests/test_fuzz.py

bench: .venv/.everything build/peers ## Time the detector beside its peers, and the service under load. DATA=dir, THREADS=1
	$(call need,cc:build-essential mosquitto:mosquitto)
	PYTHONPATH=tests $(BIN)/python benchmarks/against_peers.py $(if $(DATA),"$(DATA)")
	PYTHONPATH=tests $(BIN)/python benchmarks/under_load.py

bench-features: .venv/.everything build/peers ## Time every feature through each interface, on small and tenfold inputs
	$(call need,cc:build-essential mosquitto:mosquitto $(FONT):fonts-wqy-microhei)
	PYTHONPATH=tests $(BIN)/python benchmarks/interfaces.py

bench-panel: .venv/.everything ## Measure the touchscreen's response, memory and idle load
	$(call need,cc:build-essential $(FONT):fonts-wqy-microhei)
	PYTHONPATH=tests $(BIN)/python benchmarks/touchscreen.py

bench-data: .venv/.everything ## Count a simulated month's bytes, in 45 minutes. PHOTOS=dir, DAYS=30
	$(call need,cc:build-essential mosquitto:mosquitto openssl:openssl ip:iproute2)
	PYTHONPATH=tests unshare --map-root-user --net $(BIN)/python benchmarks/data_use.py $(PHOTOS)

bench-fleet: .venv/.everything ## Load the fleet server with 1,000 stations and their season
	$(call need,mosquitto:mosquitto /usr/lib/postgresql:postgresql)
	PYTHONPATH=tests $(BIN)/python benchmarks/fleet_load.py

bench-teach: .venv/.everything ## Teach the pests model each species of rice. Needs DATA=dir
	$(BIN)/python benchmarks/teaching.py "$(DATA)"

bench-yolo: .venv/.everything build/peers ## Train YOLO11n on the same photos, for `make bench`. Needs DATA=dir. CORE_MINUTES=70
	$(BIN)/python benchmarks/train_peer.py "$(DATA)"

bench-a72: .venv/.everything build/peers build/a72 build/count_instructions.so ## Count instructions beside the peers on an emulated Cortex-A72. Needs DATA=dir
	$(BIN)/python benchmarks/on_a72.py "$(DATA)"

protocol: ## Write what follows from protocol.toml and pins.toml in firmware_gd32
	$(PYTHON) firmware_gd32/generate.py

schema: .venv/.station ## Write docs/messages.schema.json from the message models
	$(BIN)/python -c 'from station.uplink.messages import json_schema; print(json_schema(), end="")' \
	    >docs/messages.schema.json

lock: $(BIN)/python ## Pin every dependency in requirements.lock
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-annotate \
	    --no-header pyproject.toml --output-file requirements.lock

include deploy/image.mk

build/firmware.elf: $(FIRMWARE)
	$(call need,arm-none-eabi-gcc:gcc-arm-none-eabi)
	@mkdir -p build
	arm-none-eabi-gcc $(C_FLAGS) -mcpu=cortex-m3 -mthumb -Os -ffreestanding -nostdlib \
	    -ffunction-sections -Wstack-usage=256 -Wl,--gc-sections,--fatal-warnings,--print-memory-usage \
	    -T $(filter %.ld,$^) $(filter %.c,$^) -lgcc -o $@

build/firmware.bin: build/firmware.elf
	arm-none-eabi-objcopy -O binary $< $@

build/fuzzer: tests/firmware/fuzz.c $(filter-out firmware_gd32/board/%,$(FIRMWARE))
	$(call need,clang:clang)
	@mkdir -p build
	@ls $$(clang -print-runtime-dir)/*fuzzer* >/dev/null 2>&1 || $(SUDO) apt-get install -y -qq libclang-rt-dev
	clang $(C_FLAGS) -Wno-conversion -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	    -Ifirmware_gd32 $(filter %.c,$^) -o $@

build/renode:
	$(call conda,$@,renode-cli=1.16)

build/seaweedfs:
	$(call conda,$@,seaweedfs)

build/home-assistant:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --requirement tests/long/home-assistant.txt || { rm -r $@; exit 1; }

# Ultralytics is AGPL, so it lives apart and nothing of ours imports it.
build/peers:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --requirement benchmarks/peers/requirements.txt || { rm -r $@; exit 1; }

# Debian's arm64 Python, unpacked, with the station's packages. Debian 12's own QEMU is too old.
build/a72: | $(BIN)/python
	$(call need,mmdebstrap:mmdebstrap)
	rm -rf $@.draft && mkdir -p $@.draft
	mmdebstrap --quiet --variant=extract --arch=arm64 --include=python3.11,libstdc++6 bookworm $@.draft/root
	$(INSTALL) --target $@.draft/packages --python-version 3.11 --only-binary :all: --no-compile \
	    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
	    numpy onnxruntime opencv-python-headless pillow pydantic
	$(INSTALL) --target $@.draft/packages --python-version 3.11 --only-binary :all: --no-deps \
	    --platform manylinux_2_28_aarch64 $$(grep ^ncnn benchmarks/peers/requirements.txt)
	$(call conda,$@.draft/qemu,qemu-execve-aarch64)
	mv $@.draft $@

build/count_instructions.so: benchmarks/count_instructions.c
	@mkdir -p build
	cc -O2 -shared -fPIC $< -o $@

$(BIN)/python:
	@$(PYTHON) -c 'import ensurepip' || $(SUDO) sh -c 'apt-get update && apt-get install -y python3-venv'
	$(PYTHON) -m venv .venv

.venv/.station: pyproject.toml requirements.lock | $(BIN)/python
	$(call need,cc:build-essential)
	$(INSTALL) --editable '.[cloud,panel]'
	@touch $@

.venv/.everything: pyproject.toml requirements.lock | $(BIN)/python
	$(call need,cc:build-essential)
	$(INSTALL) --editable '.[cloud,panel,train,test]'
	@touch $@ .venv/.station
