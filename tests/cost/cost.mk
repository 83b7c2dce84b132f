# SPDX-License-Identifier: GPL-2.0-only
# Builds the programs of `make bench`.

test-programs: $(addprefix build/guest/,cost cost.bpf.o stall timer-cost switch-cost \
	switch-cost.bpf.o) build/workloads/orders

build/guest/cost build/guest/stall: build/guest/%: tests/cost/%.c $(support) \
		$(addprefix tests/cost/,shapes.c frameless.c records.c cost.h)
	@mkdir -p $(@D)
	$(CC) $(guest_flags) -mno-red-zone $(filter %.c,$^) $(cli_libraries) -o $@

build/guest/timer-cost $(CLI_BUILD)/bench/timer-cost: tests/cost/timer-cost.c
build/guest/switch-cost: tests/cost/switch-cost.c
build/guest/timer-cost $(CLI_BUILD)/bench/timer-cost build/guest/switch-cost: $(support) \
		tests/cost/tally.c tests/cost/tally.h
	@mkdir -p $(@D)
	$(CC) $(guest_flags) $(filter %.c,$^) $(cli_libraries) -o $@

build/guest/switch-cost build/guest/switch-cost.bpf.o: tests/cost/switch-cost.h

$(CLI_BUILD)/workloads/orders: tests/cost/programs/orders.cc
	@mkdir -p $(@D)
	$(CXX) -O2 -Wall -Werror -fno-omit-frame-pointer $< -o $@
