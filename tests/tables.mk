# SPDX-License-Identifier: GPL-2.0-only
# Builds the parser of unwind tables for the host's tests, once for each architecture.

table_parser = tests/host/tables/source.c $(wildcard src/module/arch/$(1)/tables/*.c) \
	$(addprefix src/module/tables/,cfi.c draft.c eh_frame.c elf.c encode.c expression.c \
	file_reader.c make_table.c pclntab.c rule_set.c) $(wildcard tests/host/tables/*.h) $(host_headers)
table_tool := $(addprefix tests/host/tables/,main.c compare.c)
table_tools := $(foreach arch,x86 arm64,build/host/table-$(arch) build/host/fast-table-$(arch))

test-programs: $(table_tools)
$(table_tools): host_libraries := -ldw -lelf
build/host/table-x86 build/host/fast-table-x86: $(call table_parser,x86)
build/host/table-arm64 build/host/fast-table-arm64: $(call table_parser,arm64)

build/host/table-x86 build/host/table-arm64: $(table_tool)
	$(build_for_host)

# Without sanitizers, for large files and for counting instructions.
build/host/fast-table-x86 build/host/fast-table-arm64: $(table_tool)
	@mkdir -p $(@D)
	$(CC) -O2 -g -Wall -Werror -fno-strict-aliasing -fno-strict-overflow $(host_includes) \
		$(filter %.c,$^) $(host_libraries) -o $@

# The fuzzers start from the tests' own files, linked without padding: with and without
# .eh_frame_hdr, and with the PLTs of several linkers.
table_subjects := tests/host/tables/subjects
table_seeds = $(foreach machine,$(2),$(foreach linker,bfd lld mold, \
	build/table-seeds-$(1)/$(machine).$(linker)))
seed_flags_bfd := -Wl,-z,noseparate-code,--hash-style=gnu
seed_flags_lld := -Wl,--no-eh-frame-hdr,--section-start=.far=0x10000
seed_flags_mold := -Wl,-z,noseparate-code,-z,now
seed_machine = $(basename $(@F))
seed_linker = $(subst .,,$(suffix $@))

$(call table_seeds,x86,x86_64 i386) $(call table_seeds,arm64,arm64): $(wildcard $(table_subjects)/*)
	@mkdir -p $(@D)
	$(CLANG) --target=$(subst arm64,aarch64,$(seed_machine))-linux-gnu -fuse-ld=$(seed_linker) \
		-shared -nostdlib -s -Wl,-z,max-page-size=16,-z,common-page-size=16,-z,norelro \
		$(seed_flags_$(seed_linker)) $(table_subjects)/$(seed_machine).S -o $@

build/fuzz-table: $(call table_parser,x86) | $(call table_seeds,x86,x86_64 i386)
build/fuzz-table-arm64: tests/fuzz/table.c $(call table_parser,arm64) | $(call table_seeds,arm64,arm64)
	$(build_fuzzer)

fuzzers += build/fuzz-table-arm64
test-programs: build/fuzz-table-arm64
build/fuzz-table-input := build/table-seeds-x86 -max_len=8192
build/fuzz-table-arm64-input := build/table-seeds-arm64 -max_len=8192
