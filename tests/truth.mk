# SPDX-License-Identifier: GPL-2.0-only
# Builds the programs whose true stacks the tests know from their source, and the stop oracle.
# Only the tests that run one copy it into their guest.

subjects := $(CLI_BUILD)/subjects
sampler := tests/programs/own-samples.c tests/programs/own-samples.h $(support) tests/truth.mk
subject_width = $(if $(filter %32,$@),-m32 $(asm_headers))
# Each function begins where the one before it in the source ends.
packed := -Os -fno-toplevel-reorder -fno-reorder-functions -fno-pie -no-pie

define build_subject
@mkdir -p $(@D)
$(CC) $(guest_flags) $(subject_width) $(subject_flags) $(filter %.c,$^) -o $@
endef

$(subjects)/%: tests/programs/%.c $(sampler)
	$(build_subject)

$(subjects)/%32: tests/programs/%.c $(sampler)
	$(build_subject)

$(subjects)/hot-leaf: subject_flags := -momit-leaf-frame-pointer -fno-pie -no-pie
$(subjects)/low-record: subject_flags := -fno-pie -no-pie
$(subjects)/newborn $(subjects)/newborn32: subject_flags := $(packed)
$(subjects)/retpoline $(subjects)/retpoline32: subject_flags := $(packed) -mindirect-branch=thunk \
	-fcf-protection=none -Itests/workloads

$(subjects)/stop-oracle: tests/programs/stop-oracle.c $(stepper) $(support) tests/truth.mk
	$(build_subject)

$(subjects)/unreadable: tests/workloads/unreadable.c tests/truth.mk
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Werror -fno-omit-frame-pointer -fno-toplevel-reorder $< -o $@

$(subjects)/crossings: tests/workloads/crossings.go tests/truth.mk
	@mkdir -p $(@D)
	GOCACHE=$(CURDIR)/build/go CGO_ENABLED=1 go build -o $@ $<

test-programs: $(addprefix $(subjects)/,getppid getppid32 probed-nop newborn newborn32 retpoline \
	retpoline32 forged forged32 own-caller watched astray hot-leaf low-record stop-oracle unreadable \
	crossings ring-worker false-start)
