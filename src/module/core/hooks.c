// SPDX-License-Identifier: GPL-2.0-only
/* Attaches and detaches the ftrace redirects, and keeps the module's text until they are idle. */
#include <linux/rcupdate.h>
#include <linux/sched.h>

#include <callchain_fix/self_test.h>

struct hook {
	enum symbol_id symbol;
	void *wrapper;
	unsigned long site;
	bool attached, tested;
	struct ftrace_ops ops;
};

static struct hook hooks[HOOK_COUNT] = {
	[HOOK_GET_CALLCHAIN] = { SYMBOL_GET_CALLCHAIN, wrap_get_callchain },
	[HOOK_KERNEL_WALK] = { SYMBOL_CALLCHAIN_KERNEL, wrap_callchain_kernel },
	[HOOK_USER_WALK] = { SYMBOL_CALLCHAIN_USER, wrap_callchain_user },
	[HOOK_USER_REGS] = { SYMBOL_GET_REGS_USER, wrap_get_regs_user },
	[HOOK_COPY_FROM_USER] = { SYMBOL_COPY_FROM_USER, wrap_copy_from_user },
	[HOOK_SAVE_USER_STACK] = { SYMBOL_SAVE_USER_STACK, wrap_save_user_stack },
	[HOOK_DEFER_STACK] = { SYMBOL_DEFER_STACK, wrap_defer_stack },
	[HOOK_OUTPUT_FORWARD] = { SYMBOL_OUTPUT_FORWARD, wrap_output_forward },
	[HOOK_OUTPUT_BACKWARD] = { SYMBOL_OUTPUT_BACKWARD, wrap_output_backward },
};

static void notrace redirect(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	const struct hook *hook = container_of(ops, struct hook, ops);

	/* After a failed attach a CPU may still hold @ops, whose emptied filter matches all. */
	if (ip == hook->site)
		redirect_to(regs, (unsigned long)hook->wrapper);
}

enum symbol_id hook_symbol(enum hook_id id)
{
	return hooks[id].symbol;
}

/* An empty filter holds no memory; ftrace_free_filter() is not exported everywhere. */
static void empty_filter(struct hook *hook)
{
	ftrace_set_filter(&hook->ops, NULL, 0, 1);
}

static int redirect_function(struct hook *hook)
{
	int err;

	hook->site = symbol_addresses[hook->symbol];
	/* Without PERMANENT, kernel.ftrace_enabled=0 would switch the hook off unnoticed. */
	hook->ops.func = redirect;
	hook->ops.flags |= FTRACE_OPS_FL_IPMODIFY | REDIRECT_PERMANENT_FLAG |
			   REDIRECT_REGS_FLAG | REDIRECT_RECURSION_FLAG;

	err = ftrace_set_filter_ip(&hook->ops, hook->site, 0, 1);
	if (err)
		return err;
	err = register_ftrace_function(&hook->ops);
	if (err) {
		empty_filter(hook);
		return err;
	}
	hook->attached = true;
	return 0;
}

static int hook_detach(struct hook *hook)
{
	int err;

	/* 5.4 would keep a flag of this hook, and shut ftrace down when it later finds that. */
	err = hooks_silenced().err;
	if (err)
		return err;
	err = unregister_ftrace_function(&hook->ops);
	if (err) {
		pr_err("cannot detach from %s " ERROR_FORMAT "\n", symbol_name(hook->symbol),
		       ERROR_VALUE(err));
		return err;
	}
	empty_filter(hook);
	hook->attached = false;
	hook->tested = false;
	return 0;
}

static bool ftrace_is_off(void)
{
	const int *enabled = (void *)symbol_addresses[SYMBOL_FTRACE_ENABLED];

	return enabled && !READ_ONCE(*enabled);
}

static const char *ftrace_cause(int err)
{
	if (err == -ENODEV)
		return "cannot be hooked: ftrace has shut itself down";
	if (err != -EBUSY)
		return "cannot be hooked";
	if (ftrace_is_off())
		return "cannot be hooked while kernel.ftrace_enabled is 0";
	return "is taken by a livepatch or another tracer";
}

struct refusal hooks_silenced(void)
{
	const int *shut_down = (void *)symbol_addresses[SYMBOL_FTRACE_DISABLED];
	int err;

	if (REDIRECT_PERMANENT_FLAG || !ftrace_is_off())
		return (struct refusal){};
	/* When ftrace shuts itself down, it also clears ftrace_enabled, for good. */
	err = shut_down && READ_ONCE(*shut_down) ? -ENODEV : -EBUSY;
	return (struct refusal){ err, ftrace_cause(err) };
}

struct refusal hook_attach(enum hook_id id)
{
	struct hook *hook = &hooks[id];
	struct refusal refusal = {};

	if (hook->tested)
		return refusal;
	if (!symbol_addresses[hook->symbol])
		return REFUSAL_MISSING;
	if (!hook->wrapper)
		return (struct refusal){ -EOPNOTSUPP, "has an unknown signature" };

	refusal.err = hooks_silenced().err ?: hook->attached ? 0 : redirect_function(hook);
	if (refusal.err) {
		refusal.cause = ftrace_cause(refusal.err);
		return refusal;
	}

	/* Meanwhile the wrapper passes through, because none of its fixups is active. */
	refusal = self_test(id);
	hook->tested = !refusal.err;
	if (refusal.err)
		hook_detach(hook);
	return refusal;
}

void hooks_detach_all_but(unsigned long keep)
{
	int id;

	for (id = 0; id < HOOK_COUNT; id++)
		if (hooks[id].attached && !(keep & BIT(id)))
			hook_detach(&hooks[id]);
}

static void detach_silenced(struct hook *hook)
{
	while (hook_detach(hook) == -EBUSY) {
		pr_warn_once("cannot unload until kernel.ftrace_enabled is 1 again\n");
		schedule_timeout_idle(HZ / 4);
	}
}

/* Call after detaching every hook. When it returns, no CPU runs a wrapper or can reach one. */
void hooks_exit(void)
{
	int id;

	for (id = 0; id < HOOK_COUNT; id++) {
		if (hooks[id].attached && !REDIRECT_PERMANENT_FLAG)
			detach_silenced(&hooks[id]);
		if (!hooks[id].attached)
			continue;
		/* ftrace has shut itself down, and the kernel still jumps into this module. */
		pr_crit("%s is still redirected: the module stays in memory, idle, until reboot\n",
			symbol_name(hooks[id].symbol));
		for (;;)
			schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
	}

	/* A wrapper never sleeps, but a task may be preempted on its way into or out of one. */
	synchronize_rcu_tasks();
	synchronize_rcu();
}
