# SPDX-License-Identifier: GPL-2.0-only
# Builds the programs that guests run, and the property tests that the host runs.

guest_programs := $(patsubst tests/programs/%.c,build/guest/%,$(wildcard tests/programs/*.c))
host_programs := $(patsubst tests/host/%.c,build/host/%,$(wildcard tests/host/*.c))

.PHONY: test-programs
test-programs: $(guest_programs) build/guest/check-global $(host_programs)

support := tests/support/support.c src/cli/events.c tests/support/support.h src/cli/events.h
guest_flags := -O2 -Wall -Werror -D_GNU_SOURCE -fno-omit-frame-pointer -static \
	-Wl,--eh-frame-hdr -Isrc/cli -Itests/support

build/guest/%: tests/programs/%.c $(support) tests/programs.mk
	@mkdir -p $(@D)
	$(CC) $(guest_flags) $(filter %.c,$^) $(cli_libraries) -o $@

test-programs: $(addprefix build/guest/,stress misbehave misbehave32 stacks.bpf.o)

build/guest/stress: $(addprefix tests/stress/,main.c churn.c samplers.c stress.h) $(support)
	@mkdir -p $(@D)
	$(CC) $(guest_flags) $(filter %.c,$^) $(cli_libraries) -o $@

build/guest/misbehave build/guest/misbehave32: $(support) \
		$(addprefix tests/stress/,misbehave.c hostile.c misbehave.h)
	@mkdir -p $(@D)
	$(CC) $(guest_flags) $(if $(filter %32,$@),-m32 $(asm_headers)) $(filter %.c,$^) -o $@

test-programs: build/guest/cost build/guest/cost.bpf.o

build/guest/cost: $(addprefix tests/cost/,cost.c shapes.c cost.h) $(support)
	@mkdir -p $(@D)
	$(CC) $(guest_flags) -mno-red-zone $(filter %.c,$^) $(cli_libraries) -o $@

vpath %.bpf.c tests/stress tests/cost
build/guest/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) -target bpf -O2 -g -Wall -Werror $(asm_headers) -c $< -o $@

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

build/fuzz-scan: tests/fuzz/scan.c $(addprefix src/module/arch/x86/,scan.c decode.c call_site.c) \
		$(wildcard include/*/*.h src/module/arch/x86/*.h)
	$(CLANG) -O1 -g -Wall -Werror -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-Iinclude -Itests/host/include $(filter %.c,$^) -o $@

# What step-oracle steps: built with frame pointers, and otherwise as usual.
workloads := $(addprefix build/workloads/,$(foreach name,words words32 words-clang shapes ranks paths, \
	$(name)-O0 $(name)-O2))
test-programs: build/fuzz-scan $(workloads) build/workloads/ld-linux.so.2 build/workloads/libc.so.6

build/workloads/words-O%: tests/workloads/words.c
	@mkdir -p $(@D)
	$(CC) -O$* -fno-omit-frame-pointer $< -o $@

build/workloads/words-clang-O%: tests/workloads/words.c
	@mkdir -p $(@D)
	$(CLANG) -O$* -fno-omit-frame-pointer -fcf-protection $< -o $@

build/workloads/words32-O%: tests/workloads/words.c
	@mkdir -p $(@D)
	$(CC) -O$* -fno-omit-frame-pointer $(link_32) $< -o $@

build/workloads/shapes-O%: tests/workloads/shapes.cc
	@mkdir -p $(@D)
	$(CXX) -O$* -fno-omit-frame-pointer $< -o $@

build/workloads/ranks-O%: tests/workloads/ranks.go
	@mkdir -p $(@D)
	GOCACHE=$(CURDIR)/build/go go build $(if $(filter 0,$*),-gcflags='-N -l') -o $@ $<

# Rust's own library has no frame pointers, so it is kept apart from the program's code.
build/workloads/paths-O%: tests/workloads/paths.rs
	@mkdir -p $(@D)
	/usr/bin/rustc -C opt-level=$* -C force-frame-pointers -C prefer-dynamic \
		-C link-arg=-Wl,-rpath=/tmp/bin $< -o $@
	cp $$(ldd $@ | grep -o '/[^ ]*libstd-[^ ]*') $(@D)

# The guests have no 32-bit libraries of their own.
link_32 = -m32 $(asm_headers) -Wl,--dynamic-linker=/tmp/bin/ld-linux.so.2,-rpath=/tmp/bin
build/workloads/ld-linux.so.2 build/workloads/libc.so.6: build/workloads/%: /usr/lib32/%
	@mkdir -p $(@D)
	cp $< $@

build/workloads/waiter build/workloads/waiter32: tests/workloads/waiter.c
	@mkdir -p $(@D)
	$(CC) -O2 -fno-omit-frame-pointer $(if $(filter %32,$@),$(link_32)) $< -o $@

test-programs: build/workloads/waiter build/workloads/waiter32
