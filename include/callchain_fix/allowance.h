/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * scan_limit. Each stack may do a little work for free. Whatever goes beyond that is timed, and
 * paid from an allowance of the CPU, which the clock refills.
 */
#ifndef CALLCHAIN_FIX_ALLOWANCE_H
#define CALLCHAIN_FIX_ALLOWANCE_H

#include <linux/types.h>

/* A unit of work is one instruction decoded, or about 100 instructions of anything else. */
#define FREE_SCAN_WORK 48
/* A user stack has as much again for what is not a rule, such as records that need a check. */
#define FREE_WORK(allowance) ((allowance) == USER_ALLOWANCE ? 2 * FREE_SCAN_WORK : FREE_SCAN_WORK)
#define FAULT_WORK 8
/* Of one call of the stepper. */
#define STEP_WORK 6
/* No stack takes this long, so the rest is time in which a hypervisor ran something else. */
#define LONGEST_WALK_NS (10 * (u32)NSEC_PER_MSEC)

enum allowance_id { USER_ALLOWANCE, KERNEL_ALLOWANCE, ALLOWANCE_COUNT };
enum decision { NOT_ASKED, GRANTED, UNLIMITED, DENIED };

/* Of one stack. The allowance is asked once, so all walks of that stack get the same decision. */
struct spending {
	unsigned int free;
	enum allowance_id allowance : 8;
	enum decision decision : 8;
	/* When it was granted, in the low bits of the clock. */
	u32 since;
};

/* Whether the stack may take a slow path. */
bool allowance_draw(struct spending *spending);
/* After a stack whose decision is GRANTED. */
void allowance_pay(const struct spending *spending);

/* Exempts the caller's process group, in place of the last one, or with false, no group. */
void allowance_exempt(bool exempt);
bool allowance_exempts_current(void);

static inline void end_free_scans(struct spending *spending)
{
	if (spending->free > FREE_SCAN_WORK)
		spending->free = FREE_SCAN_WORK;
}

static inline bool spend(struct spending *spending, unsigned int work)
{
	if (work > spending->free)
		return allowance_draw(spending);
	spending->free -= work;
	return true;
}

#endif
