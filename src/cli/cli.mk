# SPDX-License-Identifier: GPL-2.0-only
# Builds callchain-fix, statically, so that it needs nothing on the host that it checks.

CLI := build/callchain-fix
CLANG ?= clang
CFLAGS ?= -O2 -g
# Packages set this empty, and get security updates with their libraries.
STATIC ?= -static

cli_sources := $(wildcard src/cli/*.c src/cli/cases/*.c)
cli_headers := $(wildcard src/cli/*.h src/cli/*/*.h)
cli_images := $(patsubst src/cli/bpf/%.c,build/cli/%.o,$(wildcard src/cli/bpf/*.c)) \
	build/cli/victim64 build/cli/victim32
cli_objects := $(cli_sources:src/%.c=build/%.o) build/cli/images.o
cli_libraries = $(shell pkg-config $(STATIC:-%=--%) --libs libbpf libelf json-c)
cli_flags := -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	-D_GNU_SOURCE -Isrc/cli -DCALLCHAIN_FIX_VERSION='"$(VERSION)"'
asm_headers = -I/usr/include/$(shell $(CC) -print-multiarch)

build/cli/%.bpf.o: src/cli/bpf/%.bpf.c $(cli_headers)
	@mkdir -p $(@D)
	$(CLANG) -target bpf -O2 -g -Wall -D__x86_64__ $(asm_headers) -c $< -o $@

build/cli/victim64 build/cli/victim32: build/cli/victim%: src/cli/victim/victim.c $(cli_headers)
	@mkdir -p $(@D)
	$(CC) -m$* -O0 -Wall -fno-omit-frame-pointer -fno-stack-protector -fcf-protection=none \
		-fno-pie -no-pie -static -nostdlib $(asm_headers) $< -o $@

build/cli/%.o: src/cli/%.c $(cli_headers) dkms.conf
	@mkdir -p $(@D)
	$(CC) $(cli_flags) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

build/cli/images.o: src/cli/images.S $(cli_images)
	$(CC) -Wa,-Ibuild/cli -c $< -o $@

$(CLI): $(cli_objects)
	$(CC) $(STATIC) $(LDFLAGS) $^ $(cli_libraries) -o $@
