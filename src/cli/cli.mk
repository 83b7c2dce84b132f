# SPDX-License-Identifier: GPL-2.0-only
# Builds callchain-fix, statically, so that it needs nothing on the host that it checks.

# Another directory, with CC, gives a build for another architecture.
CLI_BUILD ?= build
CLI := $(CLI_BUILD)/callchain-fix
CLANG ?= clang
CFLAGS ?= -O2 -g
# Packages set this empty, and get security updates with their libraries.
STATIC ?= -static

# x86_64, i686 or aarch64
cli_machine := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
victim_widths := $(if $(filter %64,$(cli_machine)),64) $(if $(filter aarch64,$(cli_machine)),,32)
victim_flags = $(if $(filter aarch64,$(cli_machine)), \
	-mno-omit-leaf-frame-pointer -mbranch-protection=pac-ret, \
	-m$* -fcf-protection=none $(asm_headers))

cli_sources := $(wildcard src/cli/*.c src/cli/cases/*.c src/cli/survey/*.c)
cli_headers := $(wildcard src/cli/*.h src/cli/*/*.h)
cli_images := $(patsubst src/cli/bpf/%.c,$(CLI_BUILD)/cli/%.o,$(wildcard src/cli/bpf/*.c)) \
	$(victim_widths:%=$(CLI_BUILD)/cli/victim%) $(victim_widths:%=$(CLI_BUILD)/cli/described%)
cli_objects := $(cli_sources:src/%.c=$(CLI_BUILD)/%.o) $(CLI_BUILD)/cli/images.o
cli_libraries = $(shell pkg-config $(STATIC:-%=--%) --libs libbpf libdw libelf json-c)
cli_flags := -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	-D_GNU_SOURCE -Isrc/cli -DCALLCHAIN_FIX_VERSION='"$(VERSION)"'
asm_headers = -I/usr/include/$(shell gcc -print-multiarch)

$(CLI_BUILD)/cli/%.bpf.o: src/cli/bpf/%.bpf.c $(cli_headers)
	@mkdir -p $(@D)
	$(CLANG) -target bpf -O2 -g -Wall -DFOR_$(cli_machine) $(asm_headers) -c $< -o $@

build_victim = $(CC) -O0 -Wall -fno-omit-frame-pointer -fno-stack-protector $(victim_flags) \
	-fno-pie -no-pie -static -nostdlib $< -o $@

# With unwind data, a table would take the steps that are meant to test the other fixups.
$(victim_widths:%=$(CLI_BUILD)/cli/victim%): $(CLI_BUILD)/cli/victim%: \
		src/cli/victim/victim.c $(cli_headers) src/cli/cli.mk
	@mkdir -p $(@D)
	$(build_victim) -fno-asynchronous-unwind-tables -fno-unwind-tables

$(victim_widths:%=$(CLI_BUILD)/cli/described%): $(CLI_BUILD)/cli/described%: \
		src/cli/victim/described.c src/cli/victim/victim.c $(cli_headers) src/cli/cli.mk
	@mkdir -p $(@D)
	$(build_victim) -fasynchronous-unwind-tables -Wl,--eh-frame-hdr

$(CLI_BUILD)/cli/%.o: src/cli/%.c $(cli_headers) dkms.conf
	@mkdir -p $(@D)
	$(CC) $(cli_flags) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(CLI_BUILD)/cli/images.o: src/cli/images.S $(cli_images)
	$(CC) -Wa,-I$(CLI_BUILD)/cli -c $< -o $@

$(CLI): $(cli_objects)
	$(CC) $(STATIC) $(LDFLAGS) $^ $(cli_libraries) -o $@
