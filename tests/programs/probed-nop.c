// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples a uprobe on a nop in the middle of a frameless function, under main > outer > inner.
 * The kernel emulates a nop, and so takes no step.
 */
#include <err.h>
#include <string.h>

#include "own-samples.h"

void bare(void), pushing(void);
extern const char bare_nop[], pushing_nop[];

asm(".pushsection .text\n"
".type bare, @function\n"
"bare:	xor %eax, %eax\n"
"bare_nop: nop\n"
"	ret\n"
".size bare, . - bare\n"
".type pushing, @function\n"
"pushing: push %rbx\n"
"	push %r12\n"
"	xor %eax, %eax\n"
"pushing_nop: nop\n"
"	pop %r12\n"
"	pop %rbx\n"
"	ret\n"
".size pushing, . - pushing\n"
".popsection");

PROBED void inner(bool pushes)
{
	if (pushes)
		pushing();
	else
		bare();
	KEEP_FRAME();
}

PROBED void outer(bool pushes)
{
	inner(pushes);
	KEEP_FRAME();
}

static void probe_return(const void *function)
{
	struct perf_event_attr attr = own_return_probe(function);

	require(open_event(&attr, 0, -1), "set a uretprobe");
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr;
	struct ring *ring;
	bool pushes;

	if (argc != 3)
		errx(2, "usage: probed-nop bare|pushing uretprobes|alone");
	pushes = !strcmp(argv[1], "pushing");
	if (!strcmp(argv[2], "uretprobes")) {
		probe_return(pushes ? pushing : bare);
		probe_return(outer);
	}
	attr = own_return_probe(pushes ? pushing_nop : bare_nop);
	/* At the instruction, not at the return. */
	attr.config = 0;
	ring = sample(attr, 0);
	for (int i = 0; i < 3; i++)
		outer(pushes);
	print_samples(ring, "nop");
	return 0;
}
