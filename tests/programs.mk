# SPDX-License-Identifier: GPL-2.0-only
# Builds the programs that guests run, and the property tests that the host runs.

guest_programs := $(patsubst tests/programs/%.c,build/guest/%,$(wildcard tests/programs/*.c))
host_programs := $(patsubst tests/host/%.c,build/host/%,$(wildcard tests/host/*.c))

.PHONY: test-programs
test-programs: $(guest_programs) build/guest/check-global $(host_programs)

build/guest/%: tests/programs/%.c
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Werror -D_GNU_SOURCE -fno-omit-frame-pointer -static $< -o $@

build/guest/check-global: tests/cases/global_state.c $(filter-out build/cli/cases/%,$(cli_objects))
	@mkdir -p $(@D)
	$(CC) $(cli_flags) $(CFLAGS) -Werror -static $^ $(cli_libraries) -o $@

# tests/host/NAME.c tests the module's NAME.c.
vpath %.c src/module/user src/module/kernel src/module/arch/x86
build/host/%: tests/host/%.c %.c $(wildcard tests/host/include/*.h tests/host/include/*/*.h include/*/*.h)
	@mkdir -p $(@D)
	$(CC) -O1 -g -Wall -Werror -fsanitize=address,undefined -fno-sanitize-recover=all \
		-Iinclude -Itests/host/include $(filter %.c,$^) $(host_libraries) -o $@

build/host/scan: decode.c
build/host/decode: host_libraries := -lcapstone -lelf
