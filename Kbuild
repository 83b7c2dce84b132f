# SPDX-License-Identifier: GPL-2.0-only

obj-m := callchain_fix.o

callchain_fix-y := $(addprefix src/module/, \
	main.o compare.o fixups.o hooks.o self_test.o symbols.o sysfs.o wrappers.o \
	user/walk.o user/fast_unwind.o user/scan_cache.o user/user_caller.o)
callchain_fix-y += $(addprefix src/module/kernel/, \
	walk.o duplicate_top.o evidence.o fast_unwind.o fexit_repeat.o jit_frames.o \
	kernel_caller.o kernel_ip.o kretprobe.o probe_frames.o return_hooks.o syscall_stack.o)
callchain_fix-y += $(addprefix src/module/arch/x86/, \
	call_site.o decode.o jit_code.o kprobe_copy.o machine.o memory.o probe_code.o scan.o \
	signal_frames.o unwinder.o user_code.o user_regs.o)
callchain_fix-$(CONFIG_UPROBES) += $(addprefix src/module/user/, \
	return_slots.o stack_dump.o uprobe_state.o uprobe_step.o uretprobe.o)

version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)

ccflags-y := -I$(src)/include -I$(obj) -DCALLCHAIN_FIX_VERSION='"$(version)"'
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
