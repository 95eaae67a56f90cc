PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint gpu

demo: .venv/base
	$(BIN)/transperceive demo --overwrite

test: .venv/all
	$(BIN)/python -m pytest

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The two runtimes share their files, so one must go before the other comes.
gpu: .venv/base
	$(BIN)/pip uninstall --yes onnxruntime onnxruntime-gpu
	$(BIN)/pip install 'onnxruntime-gpu[cuda,cudnn]'

.venv/base: setup.py
	$(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/all: .venv/base
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[sensors,train,ros,test,lint]'
	touch $@
