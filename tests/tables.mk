# SPDX-License-Identifier: GPL-2.0-only
# Builds the parser of unwind tables for the host's tests, once for each architecture.

table_parser = tests/host/tables/source.c src/module/arch/$(1)/tables/plt.c \
	$(addprefix src/module/tables/,cfi.c draft.c eh_frame.c elf.c encode.c expression.c \
	file_reader.c make_table.c rule_set.c) $(wildcard tests/host/tables/*.h) $(host_headers)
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
	$(CC) -O2 -g -Wall -Werror $(host_includes) $(filter %.c,$^) $(host_libraries) -o $@
