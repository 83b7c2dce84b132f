// SPDX-License-Identifier: GPL-2.0-only
/* The table of fixups and their parameters. Keeps the hooks in step with what is switched on. */
#include <linux/module.h>
#include <linux/mutex.h>

#include <callchain_fix/hooks.h>
#include <callchain_fix/needs.h>
#include <callchain_fix/table_worker.h>
#include <callchain_fix/workspace.h>

#define FOLLOWS_on false
#define FOLLOWS_user_caller true
#define NOTE_on ""
#define NOTE_user_caller "; follows user_caller until it is set"

struct fixup {
	const char *name;
	enum hook_id hook;
};

static const struct fixup fixups[] = {
#define FIXUP(id, name, preset, hook, ...) { #name, HOOK_##hook },
#include <callchain_fix/fixup_list.h>
#undef FIXUP
};

static_assert(FIXUP_COUNT <= BITS_PER_LONG);

unsigned long active_fixups __read_mostly;
unsigned long possible_fixups __ro_after_init;

/* Guards what follows, the writes to active_fixups, and the hooks. */
static DEFINE_MUTEX(fixups_lock);
static bool wanted[] = { [0 ... FIXUP_COUNT - 1] = true };
/* In 0.2.0 user_caller=0 alone left user frames to the kernel, and a stored line must still. */
static bool follows_user_caller[] = {
#define FIXUP(id, name, preset, ...) FOLLOWS_##preset,
#include <callchain_fix/fixup_list.h>
#undef FIXUP
};

static struct fixup_status statuses[FIXUP_COUNT];
/* Parameters can be written before the module's init and after its exit. */
static bool running;

const char *fixup_name(enum fixup_id id)
{
	return fixups[id].name;
}

static void explain(struct fixup_status *status, const char *subject, struct refusal refusal)
{
	status->state = refusal.err == -EBUSY ? FIXUP_CONFLICT : FIXUP_UNSUPPORTED;
	snprintf(status->reason, sizeof(status->reason), "%s %s " ERROR_FORMAT,
		 subject, refusal.cause, ERROR_VALUE(refusal.err));
}

struct fixup_status fixup_status(enum fixup_id id)
{
	const struct refusal silenced = hooks_silenced();
	const enum hook_id hook = fixups[id].hook;
	struct fixup_status status;

	mutex_lock(&fixups_lock);
	status = statuses[id];
	mutex_unlock(&fixups_lock);
	if (silenced.err && status.state == FIXUP_ACTIVE && hook != HOOK_NONE)
		explain(&status, symbol_name(hook_symbol(hook)), silenced);
	return status;
}

static int refuse(enum fixup_id id, const char *subject, struct refusal refusal)
{
	explain(&statuses[id], subject, refusal);
	pr_warn("%s refused: %s\n", fixups[id].name, statuses[id].reason);
	return refusal.err;
}

/* The first one, or SYMBOL_COUNT. */
static enum symbol_id missing_symbol(enum fixup_id id)
{
	u64 needed = hook_needs[fixups[id].hook] | fixup_needs[id].symbols;
	int symbol;

	for (symbol = 0; symbol < SYMBOL_COUNT; symbol++)
		if (needed & BIT_ULL(symbol) && !symbol_addresses[symbol])
			break;
	return symbol;
}

/* Brings one fixup's state in line with its parameter. */
static int settle(enum fixup_id id)
{
	const struct fixup_needs *needs = &fixup_needs[id];
	const struct fixup *fixup = &fixups[id];
	struct fixup_status *status = &statuses[id];
	struct refusal refusal;

	*status = (struct fixup_status){ FIXUP_OFF };
	if (!wanted[id])
		return 0;

	if (needs->not_needed) {
		status->state = FIXUP_NOT_NEEDED;
		snprintf(status->reason, sizeof(status->reason), "%s", needs->not_needed);
		return 0;
	}
	if (!arch_has(id)) {
		/* callchain-fix knows by these words that nothing is amiss with the host. */
		status->state = FIXUP_UNSUPPORTED;
		snprintf(status->reason, sizeof(status->reason), "not on this architecture: %s",
			 needs->unsupported);
		return 0;
	}
	if (id == FIXUP_FAST_UNWIND)
		return 0;

	if (!(possible_fixups & BIT(id)))
		return refuse(id, symbol_name(missing_symbol(id)), REFUSAL_MISSING);

	if ((id == FIXUP_FRAMELESS && workspaces_add_searches()) ||
	    (id == FIXUP_UNWIND_TABLES && (workspaces_add_table_caches() || tables_start())))
		return refuse(id, "its cache", (struct refusal){ -ENOMEM, "cannot be allocated" });

	refusal = hook_attach(fixup->hook);
	if (refusal.err)
		return refuse(id, symbol_name(hook_symbol(fixup->hook)), refusal);

	status->state = FIXUP_ACTIVE;
	return 0;
}

/* It has no hook of its own, and speeds up the walks that the others need. */
static unsigned long settle_fast_unwind(unsigned long hooks)
{
	struct fixup_status *status = &statuses[FIXUP_FAST_UNWIND];

	if (!wanted[FIXUP_FAST_UNWIND] || !arch_has(FIXUP_FAST_UNWIND))
		return 0;
	if (!(hooks & (BIT(HOOK_KERNEL_WALK) | BIT(HOOK_USER_WALK)))) {
		*status = (struct fixup_status){
			FIXUP_NOT_NEEDED, "no active fixup walks a stack"
		};
		return 0;
	}
	*status = (struct fixup_status){ FIXUP_ACTIVE };
	return BIT(FIXUP_FAST_UNWIND);
}

/* For a hook that no fixup depends on. @loss says what goes wrong without it. */
static void attach_helper(unsigned long hooks, enum hook_id hook, const char *loss)
{
	const struct refusal refusal = hooks & BIT(hook) ? hook_attach(hook) : (struct refusal){};

	if (refusal.err)
		pr_warn("%s: %s %s " ERROR_FORMAT "\n", loss, symbol_name(hook_symbol(hook)),
			refusal.cause, ERROR_VALUE(refusal.err));
}

/* Tells the wrappers which fixups act, and leaves only the hooks that those need. */
static void publish(void)
{
	unsigned long active = 0, hooks = 0;
	int id;

	for (id = 0; id < FIXUP_COUNT; id++) {
		if (statuses[id].state != FIXUP_ACTIVE || id == FIXUP_FAST_UNWIND)
			continue;
		active |= BIT(id);
		hooks |= BIT(fixups[id].hook) | BIT(HOOK_GET_CALLCHAIN);
	}
	if (IS_ENABLED(CONFIG_ARM64) && hooks & BIT(HOOK_USER_WALK))
		hooks |= BIT(HOOK_OUTPUT_FORWARD) | BIT(HOOK_OUTPUT_BACKWARD);
	WRITE_ONCE(active_fixups, active | settle_fast_unwind(hooks));
	hooks_detach_all_but(hooks);

	attach_helper(hooks, HOOK_GET_CALLCHAIN, "stacks are not counted");
	attach_helper(hooks, HOOK_OUTPUT_FORWARD, "perf may show a leaf's caller twice");
	attach_helper(hooks, HOOK_OUTPUT_BACKWARD, "perf may show a leaf's caller twice");
}

static void __init log_active(void)
{
	char names[FIXUP_COUNT * 16] = " none";
	int id, length = 0;

	for_each_set_bit(id, &active_fixups, FIXUP_COUNT)
		length += scnprintf(names + length, sizeof(names) - length, " %s", fixups[id].name);
	pr_info("version " CALLCHAIN_FIX_VERSION " loaded, active:%s\n", names);
}

int __init fixups_init(void)
{
	int id, err = 0;

	for (id = 0; id < FIXUP_COUNT; id++)
		if (arch_has(id) && !fixup_needs[id].not_needed &&
		    missing_symbol(id) == SYMBOL_COUNT)
			possible_fixups |= BIT(id);

	mutex_lock(&fixups_lock);
	for (id = 0; id < FIXUP_COUNT; id++)
		err = settle(id) ?: err;
	publish();

	running = active_fixups || !err;
	if (running)
		log_active();
	else
		pr_err("not loaded: none of the enabled fixups can work " ERROR_FORMAT "\n",
		       ERROR_VALUE(err));
	mutex_unlock(&fixups_lock);

	if (running)
		return 0;
	/* insmod would take -ENOENT for an unresolved symbol of the module itself. */
	return err == -ENOENT ? -EOPNOTSUPP : err;
}

void fixups_exit(void)
{
	mutex_lock(&fixups_lock);
	running = false;
	memset(statuses, 0, sizeof(statuses));
	publish();
	mutex_unlock(&fixups_lock);
	hooks_exit();
}

static void apply_parameter(enum fixup_id changed)
{
	int id;

	follows_user_caller[changed] = false;
	for (id = 0; id < FIXUP_COUNT; id++) {
		if (id != changed && !(changed == FIXUP_USER_CALLER && follows_user_caller[id]))
			continue;
		wanted[id] = wanted[changed];
		if (running)
			settle(id);
	}
	if (running)
		publish();
}

static int set_fixup(const char *text, const struct kernel_param *parameter)
{
	int err;

	mutex_lock(&fixups_lock);
	err = param_set_bool(text, parameter);
	if (!err)
		apply_parameter((bool *)parameter->arg - wanted);
	mutex_unlock(&fixups_lock);
	return err;
}

static const struct kernel_param_ops fixup_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_fixup,
	.get = param_get_bool,
};

#define FIXUP(id, name, preset, hook, built, description)		\
	module_param_cb(name, &fixup_ops, &wanted[FIXUP_##id], 0644);	\
	__MODULE_PARM_TYPE(name, "bool");				\
	MODULE_PARM_DESC(name, description NOTE_##preset " (default: on)");
#include <callchain_fix/fixup_list.h>
