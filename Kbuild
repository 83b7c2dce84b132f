# SPDX-License-Identifier: GPL-2.0-only

obj-m := callchain_fix.o

arch_dir := $(if $(CONFIG_X86),x86,$(if $(CONFIG_ARM64),arm64))

callchain_fix-y := $(addprefix src/module/, \
	main.o compare.o fixups.o hooks.o scan.o self_test.o symbols.o sysfs.o wrappers.o \
	user/walk.o user/restorers.o user/return_address.o user/user_caller.o)
callchain_fix-y += $(addprefix src/module/kernel/, \
	walk.o bpf_symbols.o duplicate_top.o return_hooks.o syscall_stack.o)
callchain_fix-$(CONFIG_UPROBES) += $(addprefix src/module/user/, \
	return_slots.o uprobe_state.o uprobe_step.o uretprobe.o)

arch_objects-y := decode.o evidence.o execute.o fexit_repeat.o kernel_walk.o kretprobe.o machine.o \
	memory.o needs.o signal_frames.o unlisted_data.o unwinder.o user_code.o
arch_objects-$(CONFIG_ARM64) += callers.o
arch_objects-$(CONFIG_X86) += call_site.o fast_unwind_kernel.o fast_unwind_user.o jit_code.o jit_frame.o \
	jit_frames.o kernel_caller.o kprobe_copy.o probe_code.o probe_frames.o scan_cache.o
arch_objects-$(CONFIG_X86_32) += jit_code_32.o
arch_objects-$(CONFIG_X86_64) += fast_unwind_frameless.o frame_rule.o frameless.o route.o user_regs.o
arch_objects-$(and $(CONFIG_X86),$(CONFIG_UPROBES)) += stack_dump.o
callchain_fix-y += $(addprefix src/module/arch/$(arch_dir)/,$(arch_objects-y))
callchain_fix-$(CONFIG_X86) += src/module/kernel/kernel_ip.o

# Cleaning has no configuration.
ifneq ($(if $(arch_dir),,$(CONFIG_MODULES)),)
$(error callchain_fix needs an x86 or arm64 kernel)
endif

version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)

ccflags-y := -I$(src)/include -I$(src)/src/module/arch/$(arch_dir)/include -I$(obj)
ccflags-y += -DCALLCHAIN_FIX_VERSION='"$(version)"'
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# A tracer must not be entered from the code that takes its stacks.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# scripts/probes/name.c compiles if the kernel has a feature, and then defines HAVE_NAME.
probes := $(basename $(notdir $(wildcard $(src)/scripts/probes/*.c)))
answers := $(probes:%=$(obj)/.probe-%.h)

# A compiler that refuses even an empty file has not said no, and stops the build.
try_compile = $(CC) $(c_flags) -Werror=incompatible-pointer-types -c -o $(@:.h=.o) -x c
filechk_answer = \
	if $(try_compile) $< 2>/dev/null; \
	then echo "\#define HAVE_$$(echo $* | tr a-z A-Z) 1"; \
	else $(try_compile) /dev/null; fi
$(answers): $(obj)/.probe-%.h: $(src)/scripts/probes/%.c FORCE
	$(call filechk,answer)

filechk_probes = cat $(answers)
$(obj)/probes.h: $(answers) FORCE
	$(call filechk,probes)

$(addprefix $(obj)/,$(callchain_fix-y)): $(obj)/probes.h

clean-files := probes.h .probe-*.h
