# Linux on aarch64, built here and run under qemu.
ARM_DEPS := $(abspath $(DEPS))/arm
ARM_BUILD ?= build/arm
ARM_SYSROOT := $(ARM_DEPS)/sysroot
ARM_TOOLS := gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
ARM_PACKAGES := libstdc++6 python3 $(filter-out libsimde-dev,$(filter lib%-dev,$(PACKAGES)))
ARM_PYTHON := $(ARM_DEPS)/venv/bin/python
ARM_SITE := $(ARM_DEPS)/venv/lib/*/site-packages
ARM_PIP = $(PYTHON) -m pip install --quiet --only-binary=:all: --target $(ARM_SITE) \
	--python-version $$(ls $(ARM_DEPS)/venv/lib | tr -d a-z) \
	--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64
# qemu is very slow at these three extensions, which hone does not use.
ARM_CPU := max,sve=off,sme=off,pauth=off
# After these words, any program can start one for Arm. The loader reads $LIB as lib/TRIPLET.
ON_ARM := QEMU_CPU=$(ARM_CPU) LD_PRELOAD='$(ARM_DEPS)/$$LIB/exec.so' env
ARM_EXEC := $(foreach t,aarch64-linux-gnu x86_64-linux-gnu,$(ARM_DEPS)/lib/$t/exec.so)

.PHONY: arm-packages arm-setup arm-configure arm arm-tests test-arm test-arm-all

arm-packages: packages
	@tools/install_packages.sh $(ARM_TOOLS)

arm-setup: $(ARM_DEPS)/unpacked $(ARM_DEPS)/venv/runtime $(ARM_EXEC) $(ORT_HEADER)
	@tools/cross/arm_cpuinfo.sh $(ARM_SYSROOT)

$(ARM_DEPS)/unpacked: tools/cross/arm_sysroot.sh tools/cross/arm.mk Makefile | packages
	$< $(@D) $(ARM_PACKAGES)
	touch $@

$(ARM_DEPS)/lib/%/exec.so: tools/cross/arm_exec.c | arm-packages
	mkdir -p $(@D)
	$*-gcc -O1 -shared -fPIC -D_GNU_SOURCE -DSYSROOT='"$(ARM_SYSROOT)"' \
		-DQEMU="\"$$(command -v qemu-aarch64)\"" $< -o $@

# The tests load hone's libraries, and take the runtime as their oracle, so their Python is Arm's too.
$(ARM_DEPS)/venv/runtime: tools/requirements.txt | $(ARM_DEPS)/unpacked arm-packages $(DEPS)/venv/installed
	qemu-aarch64 -L $(ARM_SYSROOT) $(ARM_SYSROOT)/usr/bin/python3 -m venv --clear --without-pip $(@D)
	$(ARM_PIP) --no-compile --no-deps $$(grep ^onnxruntime== $<)
	touch $@

$(ARM_DEPS)/venv/installed: tools/requirements.txt $(ARM_DEPS)/venv/runtime
	$(ARM_PIP) --upgrade -r $<
	touch $@

# Some tests compile programs.
$(ARM_DEPS)/bin/cc: COMPILER := gcc
$(ARM_DEPS)/bin/c++: COMPILER := g++
$(ARM_DEPS)/bin/cc $(ARM_DEPS)/bin/c++:
	mkdir -p $(@D)
	printf '#!/bin/sh\nexec aarch64-linux-gnu-$(COMPILER) --sysroot=$(ARM_SYSROOT) "$$@"\n' >$@
	chmod +x $@

arm-configure: arm-setup
	@cmake -S . -B $(ARM_BUILD) -G Ninja --log-level=WARNING -DHONE_TESTS=ON $(CMAKE_FLAGS) \
		--no-warn-unused-cli -DCMAKE_TOOLCHAIN_FILE=cmake/toolchains/aarch64.cmake \
		-DCMAKE_SYSROOT="$(ARM_SYSROOT)" -DHONE_ORT_INCLUDE_DIR="$(abspath $(DEPS)/include)" \
		-DHONE_ORT_LIBRARY="$$(echo $(ARM_SITE)/onnxruntime/capi/libonnxruntime.so.*)" >/dev/null

arm: arm-configure
	cmake --build $(ARM_BUILD) --parallel $(JOBS) --target hone

arm-tests: arm-configure
	cmake --build $(ARM_BUILD) --parallel $(JOBS)

# The demo's model is made small, since qemu computes floats in software.
test-arm: arm-tests
	cd $(ARM_BUILD) && $(ON_ARM) ctest --output-on-failure --parallel $(JOBS)
	$(PYTHON) examples/make_model.py $(ARM_BUILD)/demo/example.onnx --width 48 --length 8 \
		--samples $(ARM_BUILD)/demo/samples.npz
	$(ON_ARM) $(ARM_BUILD)/hone build $(ARM_BUILD)/demo/example.onnx --rebuild --iterations 3 \
		--warmup 0 --input-data $(ARM_BUILD)/demo/samples.npz -o $(ARM_BUILD)/demo/out

# It takes hours. TESTS names folders or files, if not all. The two tests that are left out need
# AddressSanitizer, and the host's own libraries.
test-arm-all: arm-tests $(addprefix $(ARM_DEPS)/,venv/installed bin/cc bin/c++)
	@tools/install_packages.sh g++-aarch64-linux-gnu $(TEST_PACKAGES)
	$(ON_ARM) HONE_BUILD=$(abspath $(ARM_BUILD)) PATH="$(ARM_DEPS)/bin:$$PATH" \
		$(ARM_PYTHON) -m pytest -q -n $(JOBS) $(or $(TESTS),tests) \
		--deselect tests/project/test_installed.py::test_the_example_builds
