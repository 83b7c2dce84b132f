# SPDX-License-Identifier: GPL-2.0-only
# Targets for people. Kbuild, which DKMS calls directly, builds the module.

KDIR ?= /lib/modules/$(shell uname -r)/build
KERNELS ?= $(if $(filter stress,$@),stress,$(if $(filter bench,$@),stock,quick))
FUZZ_SECONDS ?= 600
SEED ?= 1
VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
# Debian's own Python, which has Debian's pytest.
PYTHON := /usr/bin/python3 -B

.PHONY: module cli setup test test-packages stress bench demo figures fuzz lint clean
module:
	@test -d "$(KDIR)" || { echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" modules

include src/cli/cli.mk
include scripts/packaging/packaging.mk
# A package's source has no tests.
-include tests/programs.mk

cli: $(CLI)

setup:
	@scripts/setup.sh

test: setup
	@$(MAKE) -s cli test-programs
	@$(PYTHON) -m pytest -k "$(CASE)" $(if $(KERNEL),tests/guest --kernel="$(KERNEL)", \
		tests/host tests/guest tests/install --kernels "$(KERNELS)")

test-packages: setup
	@$(PYTHON) -m pytest tests/packages -n 0 --kernels none -k "$(CASE)"

stress: setup
	@$(MAKE) -s cli test-programs
	@cd tests && $(PYTHON) stress.py "$(KERNELS)" "$(SEED)"

bench: setup
	@$(MAKE) -s cli test-programs
	@cd tests && $(PYTHON) bench.py "$(KERNELS)" "$(CASE)"

demo: setup
	@cd tests && $(PYTHON) demo.py "$(KERNELS)"

figures: setup
	@$(MAKE) -s cli test-programs
	@cd tests && $(PYTHON) figures.py

fuzz: setup
	@$(MAKE) -s $(fuzzers)
	@$(MAKE) --no-print-directory $(fuzzers:=-run)

.PHONY: $(fuzzers:=-run)
$(fuzzers:=-run): %-run:
	@mkdir -p $*-corpus
	$* -artifact_prefix=build/ -max_total_time=$(FUZZ_SECONDS) $*-corpus \
		$(or $($*-input),-max_len=512)

lint: setup
	@$(MAKE) -s cli CFLAGS="-O2 -g -Werror"
	@cd tests && $(PYTHON) lint.py

clean:
	rm -rf build
	if test -d "$(KDIR)"; then $(MAKE) -C "$(KDIR)" M="$(CURDIR)" clean; fi
