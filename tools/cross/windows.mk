# Builds for Windows with MinGW, and tests under Wine. See docs/windows.md.
WINDOWS := build/windows
WINDOWS_DEPS := $(DEPS)/windows
WINDOWS_PYTHON := $(WINDOWS_DEPS)/python
WINDOWS_RUNTIME := $(WINDOWS_PYTHON)/Lib/site-packages/onnxruntime
WINDOWS_PIP = $(PYTHON) -m pip install --quiet --no-compile --platform win_amd64 \
	--python-version 3.12 --only-binary=:all: --upgrade
WINE := WINEPREFIX=$(abspath $(WINDOWS_DEPS)/wine) $(CURDIR)/tools/cross/wine.sh

WINDOWS_PACKAGES := gcc-mingw-w64-x86-64-posix libz-mingw-w64-dev dpkg-dev
WINE_PACKAGES := wine wine64
PYTEST_IN_WINE = WINEPREFIX=$(abspath $(WINDOWS_DEPS)/wine) tools/cross/pytest_in_wine.sh \
	$(WINDOWS_PYTHON)/python.exe $(WINDOWS) -q

.PHONY: windows windows-packages windows-setup windows-configure windows-programs windows-tests \
	windows-unit-tests test-windows test-windows-all

# The types of the package's keywords come from the library for this machine.
windows: windows-programs python $(DEPS)/wheel/installed
	$(DEPS)/wheel/bin/python tools/cross/pack_windows.py $(WINDOWS) $(WINDOWS_DEPS)

windows-packages: packages
	@tools/install_packages.sh $(WINDOWS_PACKAGES)

$(WINDOWS_DEPS)/sources/fetched: | windows-packages
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && $(CURDIR)/tools/cross/apt.sh ../apt source source cmocka jansson libcsv \
		libjpeg-turbo libpng1.6 libwebp libyaml libzip xxhash >/dev/null 2>&1
	touch $@

$(WINDOWS_DEPS)/prefix/built: $(WINDOWS_DEPS)/sources/fetched
	tools/cross/windows_libraries.sh $(<D) $(@D)
	touch $@

# It brings the runtime for the zip too, and Microsoft's C++ library, which that needs.
# Under Wine, Python's module for WMI aborts.
$(WINDOWS_PYTHON)/installed: tools/requirements.txt | $(DEPS)/venv/installed
	$(PYTHON) tools/fetch_conda.py --platform win-64 $(@D) python=3.12
	rm $(@D)/DLLs/_wmi.pyd
	$(WINDOWS_PIP) --target $(@D)/Lib/site-packages pip colorama \
		$$(grep -E '^(onnx|pillow|pytest|dask)' $<)
	touch $@

$(WINDOWS_DEPS)/wine/installed:
	@tools/install_packages.sh $(WINE_PACKAGES)
	mkdir -p $(@D) && $(WINE) winecfg -v win10 >/dev/null 2>&1
	touch $@

windows-setup: $(addprefix $(WINDOWS_DEPS)/,sources/fetched python/installed wine/installed) \
	$(DEPS)/wheel/installed

windows-configure: $(ORT_HEADER) $(WINDOWS_DEPS)/prefix/built
	@cmake -S . -B $(WINDOWS) -G Ninja --log-level=WARNING -DHONE_TESTS=ON $(CMAKE_FLAGS) \
		--toolchain cmake/toolchains/mingw.cmake \
		-DCMAKE_FIND_ROOT_PATH="$(abspath $(WINDOWS_DEPS)/prefix)" -DCMAKE_PREFIX_PATH=/ \
		-DCMAKE_CROSSCOMPILING_EMULATOR="env;WINEPREFIX=$(abspath $(WINDOWS_DEPS)/wine);$(CURDIR)/tools/cross/wine.sh" \
		-DHONE_ORT_INCLUDE_DIR="$(abspath $(DEPS)/include)" >/dev/null

windows-programs: windows-configure $(WINDOWS_PYTHON)/installed
	cmake --build $(WINDOWS) --parallel $(JOBS) --target hone hone_shared hone_kernels
	for folder in $(WINDOWS) $(WINDOWS)/tests; do cp -u $(WINDOWS_RUNTIME)/capi/*.dll $$folder; done

windows-tests: windows-programs windows-setup
	cmake --build $(WINDOWS) --parallel $(JOBS)

# Programs that start at once would race to start Wine's server, so one goes first.
windows-unit-tests: windows windows-tests
	$(WINE) cmd /c exit >/dev/null 2>&1
	cd $(WINDOWS) && ctest --output-on-failure --parallel $(JOBS)

test-windows: windows-unit-tests
	$(PYTEST_IN_WINE) tests/windows

test-windows-all: windows-unit-tests
	$(PYTEST_IN_WINE) -n $(JOBS) $(or $(TESTS),tests)
