# SPDX-License-Identifier: GPL-2.0-only
# Builds the subjects of the unwind tables' tests, all without frame pointers. The 32-bit ones for
# x86-64 guests are in a directory of their own.

place_names := places cramped program program-fixed program-stripped program-static \
	$(addsuffix .so,chain wide framed bare-framed split deep)
places := $(CLI_BUILD)/places
in_places = $(foreach name,$(1),$(places)/$(name) $(places)32/$(name))

signed_returns := $(if $(filter aarch64,$(cli_machine)),-mbranch-protection=pac-ret)
is_place_32 = $(filter $(places)32/%,$@)
place_flags = -O2 -Wall -Werror -D_GNU_SOURCE -fomit-frame-pointer -fno-toplevel-reorder -Isrc/cli \
	-Itests/support -Itests/programs $(if $(is_place_32),-m32 $(asm_headers)) \
	$(signed_returns)
place_linking = -static-libgcc $(if $(is_place_32),$(link_32))
walker := $(addprefix tests/places/,walk.c walk.h places.mk) $(sampler)

define build_place
@mkdir -p $(@D)
$(CC) $(place_flags) $(place_linking) $(variant) $(filter %.c,$^) -o $@
endef

$(call in_places,places): tests/places/places.c $(walker)
	$(build_place)

$(call in_places,cramped): tests/places/cramped.c $(walker)
	$(build_place)

$(call in_places,$(filter program%,$(place_names))): tests/places/program.c tests/places/chain.c $(walker)
	$(build_place)

$(call in_places,program-fixed): variant := -fno-pie -no-pie
$(call in_places,program-stripped): variant := -s
# So gcc links by default: with .eh_frame, but no PT_GNU_EH_FRAME.
$(call in_places,program-static): place_linking := -static

chain_libraries := $(addsuffix .so,chain wide framed bare-framed split bare lying large huge)
$(call in_places,$(chain_libraries)): tests/places/chain.c tests/places/walk.h tests/places/places.mk
	$(build_place)

$(call in_places,deep.so deep-bare.so): tests/places/deep.c tests/places/walk.h tests/places/places.mk
	$(build_place)

$(call in_places,$(chain_libraries) deep.so deep-bare.so): \
	place_linking := -shared -fPIC -nostdlib -Wl,-e,chain
$(call in_places,wide.so): variant := -DWORDS=11
$(call in_places,framed.so): variant := -DWORDS=11 -fno-omit-frame-pointer
$(call in_places,split.so): variant := -DMIDDLE_SECTION='".far"' -Wl,--section-start=.far=0x400000
$(call in_places,deep.so): variant := -O0
no_cfi := -fno-asynchronous-unwind-tables -fno-unwind-tables
$(places)/bare.so: variant := $(no_cfi)
$(call in_places,bare-framed.so): variant := $(no_cfi) -fno-omit-frame-pointer
$(places)/deep-bare.so: variant := $(no_cfi) -O0 -DCALLED=40
$(places)/lying.so: variant := -DLIE
$(places)/large.so: variant := -DROWS='"50000"'
$(places)/huge.so: variant := -DROWS='"600000"'

.PHONY: places
places: $(addprefix $(places)/,$(place_names) bare.so large.so)
test-programs: places $(call in_places,$(place_names)) \
	$(addprefix $(places)/,deep-bare.so lying.so huge.so)

# What step-oracle steps.
bare := $(CLI_BUILD)/bare
bare_flags := -O2 -fomit-frame-pointer $(signed_returns)

define build_bare
@mkdir -p $(@D)
$(1) $(bare_flags) $< $(2) -o $@
endef

$(bare)/words: tests/workloads/words.c
	$(call build_bare,$(CC))

$(bare)/words32: tests/workloads/words.c
	$(call build_bare,$(CC),$(link_32))

# Another compiler, with another linker's PLT. On arm64 its CFI holds only at calls.
$(bare)/words-clang: tests/workloads/words.c
	$(call build_bare,$(CLANG),$(hardening) -fuse-ld=gold)

$(bare)/shapes $(bare)/throws: $(bare)/%: tests/workloads/%.cc
	$(call build_bare,$(CXX))

$(bare)/throws32: tests/workloads/throws.cc
	$(call build_bare,$(CC),$(link_32) /usr/lib32/libstdc++.so.6 -shared-libgcc)

$(bare)/paths: tests/workloads/paths.rs
	@mkdir -p $(@D)
	/usr/bin/rustc -O -C prefer-dynamic $< -o $@

test-programs: $(addprefix $(bare)/,words words32 words-clang shapes throws throws32 paths)
