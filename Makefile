# Everything installs into .venv and .hosts, in this folder.
PYTHON ?= python3
BIN := .venv/bin
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda || true)
KERNEL_SOURCES := setup.py $(wildcard cython_ext/*)

# The tests start hundreds of Pythons, which would each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test lint hosts benchmark models site

demo: install
	$(BIN)/waterprint demo

install: .venv/.installed

# Tests that need conda-forge's programs are skipped, and listed, where there is no way to install them.
test: .venv/.test $(if $(CONDA),hosts)
	$(if $(CONDA),WATERPRINT_HOSTS=.hosts) $(BIN)/pytest --numprocesses auto --maxprocesses 8 $(PYTEST_FLAGS)

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint cython_ext/*.pyx cython_ext/*.pxd
	$(BIN)/mypy waterprint plugin postproc inputs
	# import-linter goes by folders, so it gets them as they lie once installed.
	rm -rf build/imports && mkdir -p build/imports && cp -r waterprint build/imports
	cp -r plugin postproc build/imports/waterprint
	cd build/imports && ../../$(BIN)/lint-imports --no-cache --config ../../pyproject.toml

site: .venv/.site
	rm -rf build/pages && mkdir -p build/pages
	cp -r *.md LICENSE CITATION.cff docs docs/site/* build/pages
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env build/pages build/site

benchmark: .venv/.benchmark hosts .hosts/dadapy/bin/.installed
	$(BIN)/python -m pip install --quiet --no-deps $(PIP_FLAGS) dynsight  # its other parts need PyTorch
	$(BIN)/python -m benchmarks $(TOPICS)

# Simulates for about half an hour of one core, and writes the model behind `phase`.
models: install .hosts/genice/bin/genice2
	$(BIN)/python -m waterprint.postproc.learning.shipped build/models .hosts/genice/bin/genice2

# GenIce needs an older genice-core than .venv has.
.hosts/genice/bin/genice2:
	$(PYTHON) -m venv .hosts/genice && $(@D)/pip install --quiet $(PIP_FLAGS) "genice2>=2.2,<3"

hosts: .hosts/lammps/bin/lmp .hosts/plumed-2.10/bin/plumed

.venv/.installed: pyproject.toml $(KERNEL_SOURCES)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable .
	touch $@

# An extra's packages, without building the kernels again.
.venv/.test .venv/.lint .venv/.site .venv/.benchmark: .venv/.%: .venv/.installed
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) "waterprint[$*]"
	touch $@

CREATE = $(or $(CONDA),$(error this needs micromamba, mamba or conda)) \
	create --yes --quiet --override-channels --channel conda-forge --prefix $(abspath $(@D)/..)

# LAMMPS with fix plumed, and PLUMED 2.9. It brings a Python, which must be the release that .venv has.
.hosts/lammps/bin/lmp:
	$(CREATE) "lammps=2025.07.22=cpu*openmpi*" "plumed=2.9" \
		python=$$($(PYTHON) -c "import sysconfig; print(sysconfig.get_python_version())")

.hosts/plumed-2.10/bin/plumed:
	$(CREATE) "plumed=2.10"

# A peer in the benchmarks. It needs older releases of Python and NumPy than .venv may have.
.hosts/dadapy/bin/.installed:
	$(CREATE) python=3.11 pip
	$(@D)/python -m pip install --quiet $(PIP_FLAGS) dadapy==0.3.4
	touch $@
