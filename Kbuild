# SPDX-License-Identifier: GPL-2.0-only

obj-m := callchain_fix.o

arch_dir := $(if $(CONFIG_X86),x86,$(if $(CONFIG_ARM64),arm64))

in = $(addprefix src/module/$(1)/,$(2))
in_arch = $(call in,arch/$(arch_dir)/$(1),$(2))

callchain_fix-y := $(call in,core,main.o accounting.o compare.o fixups.o hooks.o self_test.o \
	symbols.o sysfs.o workspace.o wrappers.o)
callchain_fix-y += $(call in,kernel,walk.o bpf_symbols.o duplicate_top.o return_hooks.o \
	syscall_stack.o)
callchain_fix-y += $(call in,user,walk.o kernel_chain.o records.o signal_frames.o stack_end.o \
	step.o table_run.o table_step.o userstacktrace.o)
callchain_fix-y += $(call in,rules,allowance.o cache.o find_rule.o find_table.o memory.o scan.o \
	scan_rule.o vma_cache.o)
callchain_fix-y += $(call in,tables,cfi.o draft.o eh_frame.o elf.o encode.o expression.o \
	file_reader.o make_table.o pclntab.o requests.o rule_set.o source.o store.o sysfs.o \
	vma_lock.o worker.o)
callchain_fix-y += $(call in_arch,tables,go_prologue.o plt.o)
callchain_fix-y += $(call in,runtimes,runtimes.o) $(call in_arch,runtimes,coroutines.o)
callchain_fix-y += $(call in,arch/$(arch_dir),machine.o needs.o)
callchain_fix-y += $(call in_arch,insn,decode.o execute.o)
callchain_fix-y += $(call in_arch,kernel,walk.o code.o evidence.o fexit_repeat.o kretprobe.o \
	unlisted_data.o unwinder.o)
callchain_fix-y += $(call in_arch,user,code.o pages.o signal_frames.o)
callchain_fix-$(CONFIG_UPROBES) += $(call in,user,return_slots.o uprobe_code.o uprobe_state.o \
	uprobe_step.o uretprobe.o)

callchain_fix-$(CONFIG_64BIT) += $(call in,runtimes,hotspot.o hotspot_methods.o) \
	$(call in,user,java_run.o) $(call in_arch,runtimes,hotspot.o)
callchain_fix-$(CONFIG_ARM64) += $(call in_arch,kernel,callers.o) \
	$(call in_arch,user,lagging_rules.o leaf_caller.o)
callchain_fix-$(CONFIG_X86) += $(call in,kernel,kernel_ip.o) $(call in_arch,insn,call_site.o) \
	$(call in_arch,kernel,fast_unwind.o jit_code.o jit_frame.o jit_frames.o kernel_caller.o \
	kprobe_copy.o probe_code.o probe_frames.o)
callchain_fix-$(CONFIG_X86_32) += $(call in_arch,kernel,jit_code_32.o)
callchain_fix-$(CONFIG_X86_64) += $(call in_arch,insn,frame_rule.o path_search.o) \
	$(call in_arch,kernel,ftrace_copy.o) $(call in_arch,user,user_regs.o) \
	$(call in_arch,runtimes,luajit.o)
callchain_fix-$(and $(CONFIG_X86),$(CONFIG_UPROBES)) += $(call in_arch,user,stack_dump.o)

# Cleaning has no configuration.
ifneq ($(if $(arch_dir),,$(CONFIG_MODULES)),)
$(error callchain_fix needs an x86 or arm64 kernel)
endif

version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)

ccflags-y := -I$(src)/include -I$(src)/src/module/arch/$(arch_dir)/include -I$(obj)
ccflags-y += -DCALLCHAIN_FIX_VERSION='"$(version)"'
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# A tracer must not be entered from the code that takes its stacks.
KBUILD_CFLAGS := $(filter-out $(CC_FLAGS_FTRACE),$(KBUILD_CFLAGS))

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
