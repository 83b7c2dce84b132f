// SPDX-License-Identifier: GPL-2.0-only
/* The allowances of each CPU, and the parameter scan_limit that sets how fast they refill. */
#include <linux/moduleparam.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <asm/local64.h>

#include <callchain_fix/allowance.h>

#define NO_LIMIT 100
#define MAX_SAVINGS_NS (4 * (u32)NSEC_PER_MSEC)

static unsigned int scan_limit __read_mostly = 1;
/* When each allowance is full again. It is one word, because an NMI can interrupt a payment. */
static DEFINE_PER_CPU(local64_t, full_at[ALLOWANCE_COUNT]);
/* A sample only compares the pointer. The reference keeps another group from getting it. */
static struct pid *exempt_group;

void allowance_exempt(bool exempt)
{
	put_pid(xchg(&exempt_group, exempt ? get_task_pid(current, PIDTYPE_PGID) : NULL));
}

bool allowance_exempts_current(void)
{
	const struct pid *group = READ_ONCE(exempt_group);

	return group && group == task_pgrp(current);
}

static u32 time_to_earn(u32 nanoseconds, unsigned int percent)
{
	return nanoseconds * NO_LIMIT / percent;
}

static enum decision decide(struct spending *spending)
{
	local64_t *full = this_cpu_ptr(&full_at[spending->allowance]);
	unsigned int percent = READ_ONCE(scan_limit);
	s64 now, was_full_at;

	if (percent == NO_LIMIT || allowance_exempts_current())
		return UNLIMITED;
	now = local_clock();
	was_full_at = local64_read(full);
	if (!percent || was_full_at - now > time_to_earn(MAX_SAVINGS_NS, percent))
		return DENIED;
	/* If the exchange fails, an NMI has just done the same. */
	if (was_full_at < now)
		local64_cmpxchg(full, was_full_at, now);
	spending->since = now;
	return GRANTED;
}

bool allowance_draw(struct spending *spending)
{
	if (spending->decision == NOT_ASKED)
		spending->decision = decide(spending);
	return spending->decision != DENIED;
}

void allowance_pay(const struct spending *spending)
{
	u32 taken = min_t(u32, local_clock() - spending->since, LONGEST_WALK_NS);

	local64_add(time_to_earn(taken, READ_ONCE(scan_limit) ?: 1),
		    this_cpu_ptr(&full_at[spending->allowance]));
}

static int set_scan_limit(const char *text, const struct kernel_param *parameter)
{
	unsigned int percent;

	if (kstrtouint(text, 0, &percent) || percent > NO_LIMIT) {
		pr_err("scan_limit must be a whole percentage, from 0 to %d\n", NO_LIMIT);
		return -EINVAL;
	}
	WRITE_ONCE(scan_limit, percent);
	return 0;
}

static const struct kernel_param_ops scan_limit_ops = {
	.set = set_scan_limit,
	.get = param_get_uint,
};

module_param_cb(scan_limit, &scan_limit_ops, &scan_limit, 0644);
__MODULE_PARM_TYPE(scan_limit, "uint");
MODULE_PARM_DESC(scan_limit, "Percent of each CPU for scans of code; 100 is no limit (default: 1)");
