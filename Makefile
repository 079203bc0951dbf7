# make            build the library for the PostgreSQL that PG_CONFIG names; GPU=no leaves the GPU out
# make install    install it there, under DESTDIR if that is set
# make package    build a .deb for it and the Python client's wheel, in build/dist
# make demo       search 50,000 molecules on a throwaway server
# make psql       open a prompt on the demo's data
# make example-NAME DATA=FOLDER   run examples/NAME.py: see docs/papers.md
# make test       run the Rust tests, then the SQL tests on a private server
# make test-all   those, and the tests that need PyTorch (5 GB), NVRTC or pgvector
# make test-matrix       the SQL tests on each of MAJORS, from conda-forge, then test-pg-upgrade
# make test-pg-upgrade   pg_upgrade from the oldest PostgreSQL to the newest
# make test-packages     install the .deb, the wheel and a git URL, and upgrade from the last release
# make test-cpus         the Rust tests here and on an emulated aarch64, and indexes across CPUs
# make test-assertions   the SQL tests on a server built with assertions
# make test-valgrind     VALGRIND_TESTS on that server, under Valgrind
# make image      build the container image with BUILDER, which is docker, podman or buildah
# make lint       check formatting, lints and types
# make bench      measure speed and check the answers; takes about 75 minutes
# make bench-against OTHER=FOLDER   time search, build and COPY beside another checkout's build
# make test-gpu   test the kernels on a real GPU, and make bench-gpu times them: see docs/gpu.md
# make soak       kill a server CRASHES times, load one for LOAD_SECONDS, check QUERIES random queries
#                 and starve a backend: also singly, as soak-crash, -load, -queries and -memory
# make fuzz       fuzz each reader of values, files, messages and index pages for FUZZ_SECONDS
# make record     record this version as a release, in tests/released: see docs/contributing.md
# make clean      remove everything that make has made
#
# ARGS goes to pytest, an example or the benchmark: make test ARGS='-k vacuum'

PG_CONFIG ?= pg_config
PYTHON ?= python3
VENV ?= build/venv
CRASHES ?= 1000
LOAD_SECONDS ?= 3600
QUERIES ?= 100000
FUZZ_SECONDS ?= 300
MAJORS ?= $(SUPPORTED)
VALGRIND_TESTS ?= tests/test_index_search.py tests/test_graph_index.py
BUILDER ?= docker
export PG_CONFIG PYTHON GPU
demo psql bench bench-against bench-gpu: export PYTHONPATH = $(CURDIR)/python

# Expanded late, since PostgreSQL may be installed only in the course of this run.
PG_MAJOR = $(shell $(PG_CONFIG) --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/')
PG_CONFIG_H = $(shell $(PG_CONFIG) --includedir-server)/pg_config.h
XLOCALE = $(if $(shell grep 'define HAVE_XLOCALE_H' '$(PG_CONFIG_H)'),CPATH='$(CURDIR)/scripts/include')
CARGO = $(XLOCALE) PGRX_PG_CONFIG_PATH='$(shell command -v $(PG_CONFIG))' CARGO_TARGET_DIR=target cargo
CARGO_FLAGS = --release --locked
WITHOUT_GPU = --no-default-features --features pg$(PG_MAJOR)
FEATURES = $(WITHOUT_GPU) $(if $(filter no,$(GPU)),--package graphhash,--features gpu)

SUPPORTED = 14 15 16 17 18
LAST_RELEASE = a6ae53a
# The pg_config of a server that is kept in build/.
pg_config_of = $(CURDIR)/build/postgresql-$(1)/bin/pg_config
OLDEST = $(firstword $(SUPPORTED))
NEWEST = $(lastword $(SUPPORTED))

LIBRARY = target/release/libgraphhash.so
TRIALS = target/release/gpu-trials
SOURCES = Cargo.toml Cargo.lock build.rs $(shell find src crates -type f)
PEERS = $(if $(filter --no-peers --help,$(ARGS)),,build/pgvector/installed build/cartridge/installed $(VENV)/peers-installed)
# With PREBUILT=1 the GPU's targets build and download nothing, and use PYTHON as it is.
GPU_TOOLS = $(if $(PREBUILT),,need-test $(TRIALS) $(VENV)/torch-installed $(VENV)/nvrtc-installed)
GPU_PYTHON = $(if $(PREBUILT),$(PYTHON),$(VENV)/bin/python)
# The markers of the tests that only test-all runs. Those in tests/extras cannot even be imported.
EXTRAS = torch or nvrtc or pgvector
# Each worker has its own servers. ARGS='-n 0' runs the tests in one process.
PYTEST = $(VENV)/bin/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile
SQL_TESTS = $(PYTEST) --ignore=tests/extras -m 'not ($(EXTRAS))'
SOAKS = soak-crash soak-load soak-queries soak-memory
FUZZERS = $(addprefix fuzz-,text binary graph-text smiles graph-columns graph-stored model options \
	pages graph-pages gpu-message)
FILE_FUZZERS = $(addprefix fuzz-,tables graph-files arrays arrow)

.PHONY: all install package deb wheel demo psql test lint bench clean FORCE
.PHONY: bench-against test-gpu bench-gpu trials record test-all test-crates test-sql image
.PHONY: test-matrix $(SUPPORTED:%=test-postgresql-%) test-pg-upgrade test-packages test-cpus
.PHONY: checked-library test-assertions test-valgrind lint-workflows
.PHONY: soak $(SOAKS) fuzz $(FUZZERS) $(FILE_FUZZERS) fuzz-sql
.NOTPARALLEL:

all: $(LIBRARY)

# A file target, so that "sudo make install" after "make" needs no Rust toolchain.
$(LIBRARY): $(SOURCES) build/pg_config.txt
	$(CARGO) build $(CARGO_FLAGS) $(FEATURES)
	@touch $@

trials: need-test $(TRIALS)

$(TRIALS): $(LIBRARY)
	$(CARGO) build $(CARGO_FLAGS) $(FEATURES) --workspace
	@touch $@

# Rewritten only when PG_CONFIG describes another PostgreSQL than last time, or GPU has changed.
build/pg_config.txt: FORCE | need-build
	@mkdir -p build
	@($(PG_CONFIG); echo $(GPU)) | cmp -s - $@ || ($(PG_CONFIG); echo $(GPU)) > $@

$(VENV)/installed: requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r requirements.txt
	@touch $@

$(VENV)/peers-installed: bench/peers/requirements.txt $(VENV)/torch-installed
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(VENV)/nvrtc-installed: crates/gpu/cuda/requirements.txt $(VENV)/installed
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

# PyTorch comes with gigabytes of CUDA libraries, which uv installs much faster than pip.
$(VENV)/torch-installed: examples/requirements.txt $(VENV)/installed
	$(VENV)/bin/pip install --quiet --disable-pip-version-check uv==0.13.15
	$(VENV)/bin/uv pip install --quiet --python $(VENV)/bin/python -r requirements.txt -r $<
	@touch $@

# Each of these peers runs on a server of its own, whichever PostgreSQL the library is built for.
build/pgvector/installed: PACKAGES = postgresql=18 pgvector=0.8.1
build/cartridge/installed: PACKAGES = rdkit-postgresql=2024.09
build/pgvector/installed build/cartridge/installed: OTHERWISE = , or add --no-peers to ARGS
$(SUPPORTED:%=build/postgresql-%/installed): PACKAGES = $(subst -,=,$(notdir $(@D)))
# The oldest Rust that Cargo.toml allows. Its dependencies would be another C compiler.
build/rust/installed: PACKAGES = --no-deps rust=1.89 \
	$(patsubst %,rust-std-%-unknown-linux-gnu=1.89,x86_64 aarch64)
build/actionlint/installed: PACKAGES = actionlint
FROM_CONDA = pgvector cartridge $(SUPPORTED:%=postgresql-%) rust actionlint
$(FROM_CONDA:%=build/%/installed):
	@command -v micromamba >/dev/null || { echo 'This needs micromamba, to make $(@D):' \
		'install that (see mamba.readthedocs.io)$(OTHERWISE).' >&2; exit 1; }
	micromamba create --quiet --yes --prefix '$(CURDIR)/$(@D)' --override-channels \
		--channel conda-forge $(PACKAGES)
	@touch $@

build/postgresql-checked/installed: scripts/checked-server | need-server
	rm -rf $(@D)
	scripts/checked-server $(@D)
	@touch $@

build/release-$(LAST_RELEASE)/Makefile:
	mkdir -p $(@D)
	git archive $(LAST_RELEASE) | tar --extract --directory=$(@D)

# For the tests, pgvector must be in the same server as graphhash.
build/vector/installed: scripts/pgvector scripts/debian-source build/pg_config.txt
	rm -rf $(@D)
	scripts/pgvector $(@D)
	@touch $@

build/tools/bin/cargo-fuzz:
	cargo install --locked --root build/tools --version 0.13.2 cargo-fuzz

need-%: FORCE
	@scripts/prerequisites $*

install: $(LIBRARY)
	DESTDIR='$(DESTDIR)' scripts/install

package: deb wheel

deb: need-deb $(LIBRARY)
	scripts/deb build/dist

# What setuptools left in python/build last time would go into the wheel.
wheel: need-wheel
	rm -rf python/build
	$(PYTHON) -m venv build/pip
	build/pip/bin/pip wheel --quiet --disable-pip-version-check --no-deps -w build/dist ./python

image:
	$(BUILDER) build --file docker/Dockerfile --tag graphhash $(ARGS) .

demo: need-run $(LIBRARY) $(VENV)/installed
	@$(VENV)/bin/python -m demo

psql: need-run $(LIBRARY) $(VENV)/installed
	@$(VENV)/bin/python -m demo --psql

example-%: need-run $(LIBRARY) $(VENV)/torch-installed
	@PYTHONPATH=python $(VENV)/bin/python -m examples.$* $(if $(DATA),--data='$(DATA)') $(ARGS)

test-crates: need-test
	$(CARGO) test --profile checked --locked --workspace --exclude graphhash

test: test-crates test-sql

test-sql: need-test $(TRIALS) $(VENV)/installed
	$(SQL_TESTS) $(ARGS)

# "make test test-all" runs each test once.
test-all: test-crates $(TRIALS) $(VENV)/torch-installed $(VENV)/nvrtc-installed build/vector/installed
	$(PYTEST) $(if $(filter test,$(MAKECMDGOALS)),-m '$(EXTRAS)') $(ARGS)

test-matrix: $(MAJORS:%=test-postgresql-%) test-pg-upgrade

$(SUPPORTED:%=test-postgresql-%): test-postgresql-%: build/postgresql-%/installed
	$(MAKE) test-sql PG_CONFIG='$(call pg_config_of,$*)'

test-pg-upgrade: export OLD_PG_CONFIG = $(call pg_config_of,$(OLDEST))
test-pg-upgrade: export NEW_PG_CONFIG = $(call pg_config_of,$(NEWEST))
test-pg-upgrade: build/postgresql-$(OLDEST)/installed build/postgresql-$(NEWEST)/installed $(VENV)/installed
	rm -rf build/staged
	$(MAKE) install PG_CONFIG="$$NEW_PG_CONFIG" DESTDIR=build/staged
	$(MAKE) install PG_CONFIG="$$OLD_PG_CONFIG" DESTDIR=build/staged
	$(VENV)/bin/pytest tests/platforms/test_pg_upgrade.py

test-packages: need-run package build/release-$(LAST_RELEASE)/Makefile $(VENV)/installed
	$(MAKE) --directory=build/release-$(LAST_RELEASE) deb
	OLD_PACKAGES=build/release-$(LAST_RELEASE)/build/dist \
		$(VENV)/bin/pytest tests/platforms/test_packages.py $(ARGS)

test-cpus: need-cross build/rust/installed test-crates
	scripts/cpus build/rust

# The library is built for an ordinary server, as a packaged one is, and must work in this one too.
checked-library: build/postgresql-17/installed build/postgresql-checked/installed
	$(MAKE) trials PG_CONFIG='$(call pg_config_of,17)'

test-assertions: checked-library $(VENV)/installed
	PG_CONFIG='$(call pg_config_of,checked)' $(SQL_TESTS) $(ARGS)

test-valgrind: checked-library $(VENV)/installed
	PG_CONFIG='$(call pg_config_of,checked)' scripts/memcheck $(PYTEST) $(VALGRIND_TESTS) $(ARGS)

record: need-run $(LIBRARY) $(VENV)/torch-installed
	PYTHONPATH='$(CURDIR)/tests:$(CURDIR)/python' $(VENV)/bin/python -m releases

test-gpu: $(GPU_TOOLS)
	$(GPU_PYTHON) -m pytest --gpu --exitfirst tests/test_gpu_kernels.py tests/test_gpu_answers.py $(ARGS)

bench-gpu: $(GPU_TOOLS)
	@$(GPU_PYTHON) -m bench.gpu $(ARGS)

lint: need-lint $(VENV)/torch-installed
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	$(CARGO) clippy $(CARGO_FLAGS) $(FEATURES) --workspace --all-targets -- -D warnings
	$(CARGO) clippy $(CARGO_FLAGS) $(WITHOUT_GPU) --package graphhash -- -D warnings
	$(CARGO) clippy --manifest-path fuzz/Cargo.toml --release --no-default-features -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/clang-format --dry-run --Werror crates/gpu/cuda/kernels/* crates/gpu/trials/emulator/* tests/*.c
	shellcheck .ci/run $(filter-out scripts/include,$(wildcard scripts/*))

lint-workflows: build/actionlint/installed
	build/actionlint/bin/actionlint

# OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE would hold the peers to slower kernels.
bench: need-run $(LIBRARY) $(VENV)/torch-installed $(PEERS)
	@$(if $(PEERS),env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE) $(VENV)/bin/python -m bench $(ARGS)

bench-against: need-run $(LIBRARY) $(VENV)/installed
	@$(VENV)/bin/python -m bench.against '$(OTHER)' $(ARGS)

soak: $(SOAKS)

soak-crash: SOAK = tests/test_live_crash.py --crashes=$(CRASHES)
soak-load: SOAK = tests/test_live_load.py --load-seconds=$(LOAD_SECONDS)
soak-queries: SOAK = tests/test_random_queries.py --queries=$(QUERIES)
soak-memory: SOAK = tests/test_out_of_memory.py --memory-step=1.13

$(SOAKS): need-run $(LIBRARY) $(VENV)/installed
	$(VENV)/bin/pytest --capture=no $(SOAK) $(ARGS)

fuzz: $(FUZZERS) $(FILE_FUZZERS) fuzz-sql

fuzz-text: FUZZ_OPTIONS = -dict=fuzz/text.dict
fuzz-graph-text fuzz-smiles: FUZZ_OPTIONS = -dict=fuzz/graph.dict -max_len=400
fuzz-graph-stored: FUZZ_OPTIONS = -max_len=100
fuzz-options: FUZZ_OPTIONS = -dict=fuzz/options.dict -max_len=100
fuzz-gpu-message: FUZZ_OPTIONS = -len_control=0 -max_len=256
fuzz-pages fuzz-graph-pages: FUZZ_OPTIONS = -len_control=0 -max_len=64

# Overflow checks are on. A sanitizer would need nightly Rust.
$(FUZZERS): fuzz-%: need-fuzz build/tools/bin/cargo-fuzz
	build/tools/bin/cargo-fuzz run --sanitizer none --release --debug-assertions $* -- \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 $(FUZZ_OPTIONS)

$(VENV)/atheris-installed: fuzz/requirements.txt $(VENV)/installed
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(FILE_FUZZERS): fuzz-%: $(VENV)/atheris-installed
	PYTHONPATH=python $(VENV)/bin/python -m fuzz.files $* -max_total_time=$(FUZZ_SECONDS) -timeout=20

fuzz-sql: need-run $(LIBRARY) $(VENV)/atheris-installed
	$(VENV)/bin/python -m fuzz.sql -max_total_time=$(FUZZ_SECONDS) -timeout=20

clean:
	rm -rf build target fuzz/target
