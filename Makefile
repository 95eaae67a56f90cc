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

# The radar's SDK needs rich 12. Told so only at the end, pip would search for hours.
.venv/all: .venv/base
	$(BIN)/pip install --quiet 'typer<0.25' 'rich<13' torch==2.13.0 --editable '.[sensors,train,ros,test,lint]'
	touch $@
