# SPDX-License-Identifier: GPL-2.0-only
# Builds the programs that guests run, and the property tests that the host runs.

guest_programs := $(addprefix build/guest/,calls endings endless fentry pry step-oracle \
	forged-mapping window-oracle)
host_programs := $(patsubst tests/host/%.c,build/host/%,$(wildcard tests/host/*.c))

.PHONY: test-programs cross-programs
# For a guest of another architecture. The rig sets CLI_BUILD, CC and CXX.
cross-programs: $(CLI) $(addprefix $(CLI_BUILD)/guest/,check-global step-oracle cycles stress \
	misbehave abuse-files specimen.so stacks.bpf.o $(if $(filter aarch64,$(cli_machine)),pry fork-hits calls))
test-programs: $(guest_programs) build/guest/check-global $(host_programs)

support := tests/support/support.c src/cli/events.c tests/support/support.h src/cli/events.h
guest_flags := -O2 -Wall -Werror -D_GNU_SOURCE -fno-omit-frame-pointer -static \
	-Wl,--eh-frame-hdr -Isrc/cli -Itests/support

$(CLI_BUILD)/guest/%: tests/programs/%.c $(support) tests/programs.mk
	@mkdir -p $(@D)
	$(CC) $(guest_flags) $(filter %.c,$^) $(cli_libraries) -o $@

stepper := tests/support/stepper.c tests/support/stepper.h
$(CLI_BUILD)/guest/step-oracle: $(stepper)

# It shares perf's libdw in the guest.
build/guest/window-oracle: tests/programs/window-oracle.c $(stepper)
	@mkdir -p $(@D)
	$(CC) $(filter-out -static,$(guest_flags)) $(filter %.c,$^) -ldw -o $@

test-programs: $(addprefix build/guest/,stress misbehave misbehave32 stacks.bpf.o abuse-files \
	specimen.so)

$(CLI_BUILD)/guest/stress: $(addprefix tests/stress/,main.c churn.c samplers.c stress.h) $(support)
	@mkdir -p $(@D)
	$(CC) $(guest_flags) $(filter %.c,$^) $(cli_libraries) -o $@

$(CLI_BUILD)/guest/misbehave build/guest/misbehave32: $(support) \
		$(addprefix tests/stress/,misbehave.c hostile.c misbehave.h hostile_x86.h hostile_arm64.h)
	@mkdir -p $(@D)
	$(CC) $(guest_flags) $(if $(filter %32,$@),-m32 $(asm_headers)) $(filter %.c,$^) -o $@

$(CLI_BUILD)/guest/abuse-files: $(support) \
		$(addprefix tests/stress/,files.c forge.c fuse.c files.h specimen.h stress.h)
	@mkdir -p $(@D)
	$(CC) $(filter-out -static,$(guest_flags)) $(filter %.c,$^) -o $@

# Its headers, its code and its unwind data each have a page.
$(CLI_BUILD)/guest/specimen.so: tests/stress/specimen.c tests/stress/specimen.h
	@mkdir -p $(@D)
	$(CC) $(filter-out -static,$(guest_flags)) -fno-stack-protector -shared -fpic -nostdlib -s \
		-Wl,--entry=specimen,-z,separate-code,-z,max-page-size=4096 $< -o $@

include tests/cost/cost.mk

vpath %.bpf.c tests/stress tests/cost
$(CLI_BUILD)/guest/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) -target bpf -O2 -g -Wall -Werror $(asm_headers) -c $< -o $@

$(CLI_BUILD)/guest/check-global: tests/cases/global_state.c \
		$(filter-out $(CLI_BUILD)/cli/cases/%,$(cli_objects))
	@mkdir -p $(@D)
	$(CC) $(cli_flags) $(CFLAGS) -Werror -static $^ $(cli_libraries) -o $@

# tests/host/NAME.c tests the module's NAME.c.
vpath %.c $(addprefix src/module/,rules user arch/x86/insn arch/x86/kernel)
host_includes = -Itests/host/include -Iinclude -Isrc/module/arch/$(host_arch)/include
host_arch = $(if $(findstring arm64,$@),arm64,x86)
host_headers := $(wildcard tests/host/include/*.h tests/host/include/*/*.h include/*/*.h \
	src/module/arch/*/*/*.h src/module/arch/*/include/*/*.h)
build_for_host = mkdir -p $(@D) && $(CC) -O1 -g -Wall -Werror -fsanitize=address,undefined \
	-fno-sanitize-recover=all $(host_includes) $(sort $(filter %.c,$^)) $(host_libraries) -o $@

x86_scan := src/module/rules/scan.c $(addprefix src/module/arch/x86/insn/,decode.c execute.c)
x86_search := $(x86_scan) $(addprefix src/module/arch/x86/insn/,call_site.c frame_rule.c path_search.c)
arm64_scan := src/module/rules/scan.c $(addprefix src/module/arch/arm64/insn/,decode.c execute.c)
user_unwinder := $(x86_search) src/module/user/step.c src/module/user/kernel_chain.c \
	src/module/arch/x86/user/code.c \
	$(addprefix src/module/rules/,cache.c find_rule.c memory.c scan_rule.c) tests/host/model/process.c \
	$(wildcard src/module/runtimes/*.c src/module/arch/x86/runtimes/*.c)

build/host/%: tests/host/%.c %.c $(host_headers)
	$(build_for_host)

build/host/arm64: tests/host/arm64.c $(arm64_scan) $(host_headers)
	$(build_for_host)

build/host/step build/host/cache build/host/runtimes: build/host/%: tests/host/%.c $(user_unwinder) $(host_headers)
	$(build_for_host)

build/host/scan: $(x86_scan)
build/host/frame_rule: $(x86_search)
build/host/frame_rule: host_libraries := -ldw -lelf
build/host/decode build/host/arm64: host_libraries := -lcapstone -lelf

fuzzers := $(patsubst tests/fuzz/%.c,build/fuzz-%,$(wildcard tests/fuzz/*.c))
build/fuzz-scan: $(x86_search)
build/fuzz-step: $(user_unwinder)
build/fuzz-arm64: $(arm64_scan)
build_fuzzer = mkdir -p $(@D) && $(CLANG) -O1 -g -Wall -Werror -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all $(host_includes) $(filter %.c,$^) -o $@
$(fuzzers): build/fuzz-%: tests/fuzz/%.c $(host_headers)
	$(build_fuzzer)

hardening = $(if $(filter aarch64,$(cli_machine)), \
	--target=aarch64-linux-gnu -mbranch-protection=standard,-fcf-protection)

# What step-oracle steps: built with frame pointers, and otherwise as usual.
workloads := $(addprefix build/workloads/,$(foreach name,words words32 words-clang shapes ranks paths, \
	$(name)-O0 $(name)-O2))
test-programs: $(fuzzers) $(workloads) build/workloads/ld-linux.so.2 build/workloads/libc.so.6

$(CLI_BUILD)/workloads/words-O%: tests/workloads/words.c
	@mkdir -p $(@D)
	$(CC) -O$* -fno-omit-frame-pointer $< -o $@

$(CLI_BUILD)/workloads/words-clang-O%: tests/workloads/words.c
	@mkdir -p $(@D)
	$(CLANG) -O$* -fno-omit-frame-pointer $(hardening) $< -o $@

build/workloads/words32-O%: tests/workloads/words.c
	@mkdir -p $(@D)
	$(CC) -O$* -fno-omit-frame-pointer $(link_32) $< -o $@

$(CLI_BUILD)/workloads/shapes-O%: tests/workloads/shapes.cc
	@mkdir -p $(@D)
	$(CXX) -O$* -fno-omit-frame-pointer $< -o $@

$(CLI_BUILD)/workloads/ranks-O%: tests/workloads/ranks.go
	@mkdir -p $(@D)
	GOCACHE=$(CURDIR)/build/go GOARCH=$(if $(filter aarch64,$(cli_machine)),arm64,amd64) \
		go build $(if $(filter 0,$*),-gcflags='-N -l') -o $@ $<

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

include tests/tables.mk
include tests/truth.mk
include tests/places/places.mk
