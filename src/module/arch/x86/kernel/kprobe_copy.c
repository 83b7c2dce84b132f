// SPDX-License-Identifier: GPL-2.0-only
/*
 * A kprobe runs a copy of the probed code: one instruction in a slot, or, if it is optimised, a
 * few in a buffer, behind a template that calls the handlers. This finds the original.
 */
#include <linux/kprobes.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include <arch/instruction.h>
#include <arch/machine.h>
#include <arch/probe_code.h>

#define PER_CPU_SYMBOL(type, id) this_cpu_ptr((type __percpu __force *)symbol_addresses[id])

static const struct kprobe *running_kprobe(void)
{
	if (!symbol_addresses[SYMBOL_CURRENT_KPROBE] || !symbol_addresses[SYMBOL_KPROBE_STATE])
		return NULL;
	return *PER_CPU_SYMBOL(struct kprobe *, SYMBOL_CURRENT_KPROBE);
}

const struct kprobe *kprobe_trapped_at(unsigned long ip)
{
	const struct kprobe *probe = running_kprobe();

	if (!probe || (unsigned long)probe->addr + INT3_INSN_SIZE != ip)
		return NULL;
	/* Once the instruction has run, @ip may really be the next one. */
	return PER_CPU_SYMBOL(struct kprobe_ctlblk, SYMBOL_KPROBE_STATE)->kprobe_status ==
	       KPROBE_HIT_ACTIVE ? probe : NULL;
}

/* The start of the slot of this cache that holds @ip, or 0. */
static unsigned long slot_at(enum symbol_id id, unsigned long ip)
{
	struct kprobe_insn_cache *cache = (void *)symbol_addresses[id];

	if (!cache || !symbol_addresses[SYMBOL_IS_INSN_SLOT] || !in_module_space(ip) ||
	    !static_call(call_is_insn_slot)(cache, ip))
		return 0;
	return ip - offset_in_page(ip) % cache->insn_size;
}

bool in_kprobe_copy(unsigned long ip)
{
	return slot_at(SYMBOL_KPROBE_SLOTS, ip) || slot_at(SYMBOL_KPROBE_BUFFERS, ip);
}

static bool find_from_slot(struct kprobe_copy *copy, unsigned long ip, unsigned long slot)
{
	const struct kprobe *probe = running_kprobe();
	struct instruction insn, jump;
	u8 bytes[MAX_INSN_SIZE];

	if (copy_from_kernel_nofault(bytes, (void *)slot, sizeof(bytes)) ||
	    !decode_instruction(&insn, bytes, sizeof(bytes), sizeof(long)))
		return false;

	/* The copy ends in a trap, while its kprobe counts as running, or in a jump back. */
	if (probe && (unsigned long)probe->ainsn.insn == slot)
		copy->original = (unsigned long)probe->addr;
	else if (decode_instruction(&jump, bytes + insn.length, sizeof(bytes) - insn.length,
				    sizeof(long)) &&
		 jump.op == OP_JUMP && jump.operand.base == GPR_IP)
		copy->original = slot + jump.length + jump.operand.displacement;
	else
		return false;
	copy->original += ip == slot ? 0 : insn.length;
	return true;
}

/* The template loads its struct optimized_kprobe, which begins with the kprobe, and then calls. */
static const struct kprobe *passed_kprobe(unsigned long buffer, unsigned long end)
{
	struct __packed { const struct kprobe *probe; u8 opcode; s32 distance; } call;

	for (; buffer + sizeof(call) <= end; buffer++) {
		if (copy_from_kernel_nofault(&call, (void *)buffer, sizeof(call)))
			break;
		if (call.opcode == CALL_INSN_OPCODE && buffer + sizeof(call) + call.distance ==
		    symbol_addresses[SYMBOL_OPTIMISED_CALLBACK])
			return call.probe;
	}
	return NULL;
}

static bool find_from_buffer(struct kprobe_copy *copy, unsigned long ip, unsigned long buffer)
{
	const struct kprobe_insn_cache *cache = (void *)symbol_addresses[SYMBOL_KPROBE_BUFFERS];
	unsigned long copied = buffer + cache->insn_size - MAX_OPTIMIZED_LENGTH - JMP32_INSN_SIZE;
	const struct kprobe *probe = passed_kprobe(buffer, copied);

	if (!virt_addr_valid(probe) ||
	    copy_from_kernel_nofault(&copy->original, &probe->addr, sizeof(copy->original)))
		return false;
	if (ip < copied)
		copy->restored_at = copied;
	else
		copy->original += ip - copied;
	return true;
}

bool find_kprobe_copy(struct kprobe_copy *copy, unsigned long ip)
{
	unsigned long slot = slot_at(SYMBOL_KPROBE_SLOTS, ip);
	unsigned long buffer = slot ? 0 : slot_at(SYMBOL_KPROBE_BUFFERS, ip);

	*copy = (struct kprobe_copy){};
	return (slot ? find_from_slot(copy, ip, slot) :
		       buffer && find_from_buffer(copy, ip, buffer)) &&
	       is_known_text(copy->original);
}
