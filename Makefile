# The front door. CMake builds the library, and pyproject.toml describes the package.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

comma := ,
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
environment = @$(PYTHON) tools/environment.py $(VENV) $(1)
compile = @cmake -S . -B build/$(1) -DKS_TESTS=ON -DKS_SANITIZE=$(2) --log-level=WARNING \
              -DPython_EXECUTABLE=$(VENV)/bin/python -DCMAKE_RULE_MESSAGES=OFF \
              -DCMAKE_TARGET_MESSAGES=OFF && cmake --build build/$(1)

.PHONY: demo install headers build test sanitize fuzz check-install lint format clean

demo: install
	kernelscope demo

install:
	$(call environment)
	python -m pip install --quiet --no-build-isolation --no-deps --force-reinstall .

headers:
	$(call environment,--build-only)

build:
	$(call environment,test)
	$(call compile,dev)

test: build
	ctest --test-dir build/dev --output-on-failure
	python -m pytest
	python -m pytest tests/gpu

sanitize:
	$(call environment)
	$(call compile,asan,address$(comma)undefined)
	ctest --test-dir build/asan --output-on-failure
	$(call compile,tsan,thread)
	ctest --test-dir build/tsan --output-on-failure

fuzz:
	tests/fuzz/run

check-install:
	$(call environment)
	python tools/check_install.py

lint: build
	$(call environment,lint)
	@clang-format --dry-run --Werror $(call sources,'*.c' '*.h' '*.cu')
	@echo $(call sources,'*.c') | xargs -n 1 -P $(CMAKE_BUILD_PARALLEL_LEVEL) clang-tidy --quiet -p build/dev
	python -m ruff check
	python -m ruff format --check
	python -m mypy

format:
	$(call environment,lint)
	@clang-format -i $(call sources,'*.c' '*.h' '*.cu')
	python -m ruff check --fix-only
	python -m ruff format

clean:
	rm -rf build $(VENV)
