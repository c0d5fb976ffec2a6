# Sets up what is missing and drives CMake. Packagers can use CMake alone: see docs/building.md.
DEPS ?= build/deps
BUILD ?= build
JOBS ?= $(shell nproc)
PYTHON := $(DEPS)/venv/bin/python
EXTRAS := $(DEPS)/extras/bin/python
ORT_HEADER := $(DEPS)/include/onnxruntime_c_api.h
PACKAGES := gcc libc6-dev cmake ninja-build pkg-config ca-certificates python3-venv \
	libjansson-dev libyaml-dev libzip-dev libxxhash-dev libjpeg-dev libpng-dev libwebp-dev \
	libcsv-dev libstb-dev libcmocka-dev libsimde-dev
TEST_PACKAGES := g++ chromium fonts-dejavu-core zsh fish groff-base
# The tests of completion use it where conda-forge has it.
POWERSHELL := $(if $(filter x86_64,$(shell uname -m)),$(DEPS)/powershell/installed)
LINT_PACKAGES := clang-format clang-tidy mingw-w64-x86-64-dev libc6-dev-arm64-cross
export ORT_DISABLE_TELEMETRY := 1
# Images often set it. The packages that are not compiled ahead would be compiled at every import.
unexport PYTHONDONTWRITEBYTECODE

ifdef SANITIZE
BUILD := build/sanitize
CMAKE_FLAGS += -DHONE_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug
export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/support/leaks.supp:print_suppressions=0
endif

.PHONY: all extras python wheel notebook lab demo test fuzz bench bench-decoder limits lint \
	packages ci-packages ci-setup configure clean

all: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target hone

# What the package needs to be imported from the source tree.
python: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target hone hone_shared
	$(PYTHON) tools/generate_keyword_types.py $(BUILD)/libhone.so python/hone/_flags.pyi

# With these, build/hone takes a model's ID and plain samples. They hold PyTorch, of several GB.
extras: all $(DEPS)/extras/installed

wheel: $(ORT_HEADER) $(DEPS)/wheel/installed
	$(DEPS)/wheel/bin/python tools/make_wheel.py $(BUILD)/wheel --headers $(DEPS)/include

# The tutorial: `notebook` runs it from top to bottom, and `lab` opens it.
TUTORIAL := examples/tutorial
JUPYTER = HONE_BUILD=$(abspath $(BUILD)) PYTHONPATH=$(CURDIR)/python \
	PATH="$(abspath $(DEPS)/tutorial/bin):$$PATH" $(DEPS)/tutorial/bin/python -m jupyter

notebook: python $(DEPS)/tutorial/installed
	$(JUPYTER) nbconvert --execute --to html --output-dir $(BUILD)/tutorial $(TUTORIAL)/tutorial.ipynb

lab: python $(DEPS)/tutorial/installed
	$(JUPYTER) lab $(LAB_FLAGS) --LabApp.default_url=/lab/tree/$(TUTORIAL)/tutorial.ipynb

demo: all
	$(PYTHON) examples/make_model.py $(BUILD)/demo/example.onnx --samples $(BUILD)/demo/samples.npz
	$(BUILD)/hone build $(BUILD)/demo/example.onnx --input-data $(BUILD)/demo/samples.npz \
		-o $(BUILD)/demo/out

# SHUFFLE is the seed of another order of the files, and of the tests in each.
ifdef SHUFFLE
test: export PYTEST_ADDOPTS += --random-order-seed=$(SHUFFLE)
endif
test: export PATH := $(PATH):$(abspath $(DEPS))/powershell/bin
test: configure $(DEPS)/extras/installed $(POWERSHELL)
	@tools/install_packages.sh $(TEST_PACKAGES)
	cmake --build $(BUILD) --parallel $(JOBS)
	cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS)
	HONE_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -n $(JOBS) tests
	HONE_BUILD=$(abspath $(BUILD)) $(EXTRAS) -m pytest -q -n $(JOBS) tests/hub

# Without a runtime, which is not hone's to fuzz. FUZZ names the targets, if not all.
FUZZ_SECONDS ?= 600
fuzz: $(ORT_HEADER) $(DEPS)/venv/installed
	@tools/install_packages.sh clang libclang-rt-dev
	@cmake -S . -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang \
		-DCMAKE_BUILD_TYPE=Debug -DHONE_TESTS=ON -DHONE_SANITIZE=ON -DHONE_FUZZ=ON \
		-DHONE_ORT_INCLUDE_DIR="$(abspath $(DEPS)/include)" >/dev/null
	cmake --build build/fuzz --parallel $(JOBS) --target fuzzers
	HONE_BUILD=$(abspath build/fuzz) PYTHONPATH=tests \
		$(PYTHON) -m support.fuzzing --seconds $(FUZZ_SECONDS) $(FUZZ)

# MODELS names those to measure, if not all.
bench: all $(DEPS)/bench/installed
	@tools/install_packages.sh espeak-ng mate-backgrounds lomiri-wallpapers-16.04 \
		lomiri-wallpapers-20.04 plasma-workspace-wallpapers
	mkdir -p $(BUILD)/bench && $(CC) -O2 -march=native bench/peak.c -o $(BUILD)/bench/peak
	$(DEPS)/bench/bin/python bench/run.py $(BUILD)/hone $(BUILD)/bench $(MODELS)

# RECIPES names the recipes or the tools to measure, or is "all".
bench-decoder: all $(DEPS)/bench/installed
	$(DEPS)/bench/bin/python bench/decoder.py $(BUILD)/hone $(BUILD)/bench/decoder $(RECIPES)

# The experiment behind the default limits.
limits: all $(DEPS)/bench/installed
	@tools/install_packages.sh dataset-fashion-mnist fortunes
	$(DEPS)/bench/bin/python bench/limits.py $(BUILD)/hone $(BUILD)/limits $(MODELS)

lint: python
	@tools/install_packages.sh $(LINT_PACKAGES)
	$(PYTHON) tools/lint.py --build $(BUILD) --jobs $(JOBS)

include tools/cross/*.mk

packages:
	@tools/install_packages.sh $(PACKAGES)

# What CI fetches while other work goes on.
ci-packages:
	@tools/install_packages.sh $(LINT_PACKAGES) $(TEST_PACKAGES) $(WINDOWS_PACKAGES) \
		$(WINE_PACKAGES) $(ARM_TOOLS)
ci-setup: $(DEPS)/extras/installed $(POWERSHELL)

$(DEPS)/venv/installed: tools/requirements.txt | packages
	@python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"The set-up needs python3 to be 3.11 or later. Without it, use CMake: docs/building.md")'
	python3 -m venv $(DEPS)/venv
	$(PYTHON) -m pip install --quiet -r $<
	touch $@

# Each of these has an environment of its own, so that the usual set-up stays small.
$(DEPS)/bench/installed: bench/requirements.txt
$(DEPS)/tutorial/installed: $(TUTORIAL)/requirements.txt
$(DEPS)/wheel/installed: tools/requirements-wheel.txt
$(addprefix $(DEPS)/,bench/installed tutorial/installed wheel/installed): | $(DEPS)/venv/installed
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet -r $^
	touch $@

# Not compiled ahead, since little of it is ever imported.
$(DEPS)/extras/installed: tools/requirements-extras.txt | $(DEPS)/venv/installed
	python3 -m venv $(@D)
	$(EXTRAS) -m pip install --quiet --no-compile -r $<
	echo "$(CURDIR)/python" > "$$(echo $(@D)/lib/*/site-packages)/hone.pth"
	touch $@

$(DEPS)/powershell/installed: | $(DEPS)/venv/installed
	$(PYTHON) tools/fetch_conda.py $(@D) powershell
	touch $@

$(ORT_HEADER): | $(DEPS)/venv/installed
	$(PYTHON) tools/fetch_ort_headers.py $(@D)

configure: $(ORT_HEADER) $(DEPS)/venv/installed
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DHONE_TESTS=ON $(CMAKE_FLAGS) \
		-DHONE_ORT_INCLUDE_DIR="$(abspath $(DEPS)/include)" \
		-DHONE_ORT_LIBRARY="$$(realpath $(DEPS)/venv/lib/*/site-packages/onnxruntime/capi/libonnxruntime.so.*)" \
		-DHONE_PYTHON="$(abspath $(EXTRAS))" >/dev/null

clean:
	rm -rf build
