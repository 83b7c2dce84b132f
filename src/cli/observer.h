/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes one stack in each way that tools do: a perf sample, bpf_get_stack, bpf_get_stackid. */
#ifndef OBSERVER_H
#define OBSERVER_H

#include "bpf/observation.h"
#include "events.h"
#include "programs.h"
#include "stack.h"

enum side { KERNEL_STACK, USER_STACK };

struct observer {
	struct bpf_object *object;
	struct watch watch;
	int peeker;
	/* These three are set if the observer has a perf event. */
	struct perf_event_attr attr;
	int event;
	struct ring *ring;
};

struct sighting {
	bool by_perf;
	struct stack perf, get_stack, get_stackid;
	/* The return address, were this a function's entry. Only a kernel breakpoint sees it. */
	uint64_t entry_return;
};

/* It can only peek. */
struct observer observe_nothing(void);
struct observer observe_event(struct perf_event_attr attr, enum scope scope, enum side side);
/* Attaches a program of observer.bpf.c to the place that its section names. */
struct observer observe_with(const char *program);
struct observer observe_with_multi(uint64_t function, bool on_return);
/* The kernel's word at @address, or 0. */
uint64_t observer_peek(struct observer *observer, uint64_t address);

/* Runs @trigger and gives what was seen first. Returns false if the observer was not hit. */
bool sight(struct observer *observer, void (*trigger)(void), struct sighting *sighting);
/* Judges each stack of a sighting. */
void judge_sighting(const struct sighting *sighting, const struct stack *truth);
/* The same for stacks that begin with a tracer's own frames, which may be any. */
void judge_below_tracer(const struct sighting *sighting, const struct stack *truth);
/* Sights and judges. A miss skips the case. */
void judge_observer(struct observer *observer, void (*trigger)(void), struct stack truth);

#endif
