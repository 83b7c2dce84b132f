// SPDX-License-Identifier: GPL-2.0-only
/* Ordinary stacks, and the costliest ones that a process can forge. */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cost.h"

#define DEPTH_UNDER_PROBES 100
#define CODE_ADDRESS ((void *)0x10000000)
#define HOLE_DISTANCE (1 << 24)
#define TANGLES 3
#define CODE_SIZE (TANGLES * 4096)

/* Calls @function(@size) as the outermost frame, whose record holds @last_fp. */
uint64_t from_bottom(int size, uint64_t (*function)(int), unsigned long last_fp);

/* Its unwind data is that of a thread's start. */
asm("from_bottom: .cfi_startproc; .cfi_undefined %rip\n"
	"push %rbp; mov %rdx, %rbp; call *%rsi; pop %rbp; ret; .cfi_endproc\n");

static int pending_probes, descriptor;
static void **oldest_probed;
static bool looping;
static void *forged[3 * MAX_FRAMES];
static unsigned char *tangle_ends[TANGLES];

static PROBED uint64_t call_libc(void)
{
	return TIMED(getppid());
}

/* The kernel alone sees @frames + 1 frames, since it misses the caller of libc. */
static PROBED uint64_t descend(int frames)
{
	uint64_t cost = frames > 2 ? descend(frames - 1) : call_libc();

	KEEP_FRAME();
	return cost;
}

static uint64_t calls(int frames)
{
	return from_bottom(frames - 1, descend, NO_RECORD);
}

static uint64_t calls_to_null(int frames)
{
	return from_bottom(frames - 1, descend, 0);
}

/* As emulators do. To the kernel, the zeroes there are a record that leads to itself. */
static void map_first_page(int size)
{
	require(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE,
		     -1, 0) == MAP_FAILED ? -1 : 0, "map the first page");
}

/* Each step back to a newer slot starts the search of the pending returns again. */
static uint64_t loop_in_oldest_frames(void **record)
{
	void *kept = *oldest_probed;
	uint64_t cost;

	while (*record != oldest_probed)
		record = *record;
	*oldest_probed = record;
	cost = on_forged_stack(&forged[8], record);
	*(void *volatile *)oldest_probed = kept;
	return cost;
}

static PROBED uint64_t probed(int left)
{
	uint64_t cost;

	if (left == pending_probes)
		oldest_probed = __builtin_frame_address(0);
	if (left > 1)
		cost = probed(left - 1);
	else if (looping)
		cost = loop_in_oldest_frames(__builtin_frame_address(0));
	else
		cost = descend(DEPTH_UNDER_PROBES - 1 - pending_probes);
	KEEP_FRAME();
	return cost;
}

static void set_probe(int count)
{
	struct perf_event_attr attr = own_return_probe(probed);

	pending_probes = count;
	require(open_event(&attr, 0, -1), "set a uretprobe");
}

static void set_probe_and_loop(int count)
{
	looping = true;
	set_probe(count);
}

static uint64_t under_probes(int count)
{
	return from_bottom(count, probed, NO_RECORD);
}

/* Each record is followed by what begins a signal frame, so all handlers are searched. */
static void forge_signal_frames(int size)
{
	for (size_t i = 0; i < ARRAY_SIZE(forged); i += 3) {
		forged[i] = &forged[(i + 3) % ARRAY_SIZE(forged)];
		forged[i + 1] = calls;
		forged[i + 2] = (void *)6;
	}
}

static uint64_t on_forged_records(int size)
{
	return on_forged_stack(&forged[2], forged);
}

unsigned char *map_code(size_t size)
{
	void *start = mmap(CODE_ADDRESS, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	require(start == MAP_FAILED ? -1 : 0, "map code");
	return start;
}

unsigned char *after_call(unsigned char *at)
{
	return mempcpy(at, "\x90\x90\x90\xe8\0\0\0\0", 8);
}

unsigned char *after_jump_to_hole(unsigned char *at)
{
	int32_t distance = HOLE_DISTANCE;

	/* `je` over a `jmp`, because a scan tries the fall-through first. */
	return mempcpy(mempcpy(at, "\x74\x05\xe9", 3), &distance, sizeof(distance));
}

/* Three return addresses. The first one's code is `pop; nop; ret`, and the others never return. */
static void forge_callers(int size)
{
	unsigned char *code = map_code(CODE_SIZE);

	forged[8] = memcpy(after_call(code), "\x59\x90\xc3", 3);
	forged[10] = memcpy(after_call(code + 32), "\x0f\x0b", 2);
	forged[11] = memcpy(after_call(code + 64), "\x0f\x0b", 2);
}

/* After @patience samples, the `nop` becomes a `pop`, and the third address is the caller. */
static uint64_t under_patched_code(int patience)
{
	static int samples;

	if (samples++ == patience)
		memcpy(forged[8], "\x59\x59", 2);
	return on_forged_stack(&forged[8], (void *)NO_RECORD);
}

/* It fills the scan's table of runs, and then has it searched at each instruction. */
unsigned char *put_tangle(unsigned char *start, bool with_hole, unsigned char **end)
{
	unsigned char *at = with_hole ? after_jump_to_hole(start) : start;

	for (int i = 0; i < 94 - 2 * with_hole; i++)
		at = mempcpy(at, "\xeb\x00", 2);
	for (int i = 0; i < 410; i++) {
		int32_t back = start - (at + 6);

		at = mempcpy(mempcpy(at, "\x0f\x84", 2), &back, sizeof(back));
	}
	at = mempcpy(at, "\x59\xc3", 2);
	if (end)
		*end = at;
	return start;
}

static void put_tangles(bool with_hole)
{
	unsigned char *code = map_code(CODE_SIZE);

	for (int copy = 0; copy < TANGLES; copy++)
		forged[8 + 2 * copy] = put_tangle(after_call(code + copy * CODE_SIZE / TANGLES),
						  with_hole, &tangle_ends[copy]);
}

static void forge_tangles(int size)
{
	put_tangles(false);
}

static void forge_tangles_to_hole(int size)
{
	put_tangles(true);
}

static uint64_t in_tangles(int rewritten)
{
	/* Among the last bytes that an answer rests on. */
	for (int copy = 0; copy < TANGLES; copy++)
		tangle_ends[copy][8] += rewritten;
	return on_forged_stack(&forged[8], (void *)NO_RECORD);
}

static void open_socket(int size)
{
	struct sockaddr_in self = { AF_INET, htons(4000), { htonl(INADDR_LOOPBACK) } };

	descriptor = require(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");
	require(bind(descriptor, (void *)&self, sizeof(self)), "bind");
	require(connect(descriptor, (void *)&self, sizeof(self)), "connect");
}

static uint64_t send_to_self(int size)
{
	char byte = 0;
	uint64_t cost = TIMED(require(send(descriptor, &byte, 1, 0), "send"));

	require(recv(descriptor, &byte, 1, 0), "receive");
	return cost;
}

static void open_recursion(int size)
{
	descriptor = require(open("/sys/module/recursion/parameters/depth", O_WRONLY),
			     "open recursion.ko's parameter");
}

static uint64_t recurse_in_module(int depth)
{
	char text[16];
	int length = sprintf(text, "%d", depth);

	return TIMED(require(write(descriptor, text, length), "recurse"));
}

/* Checks the method: it takes twice @rounds instructions, and a few. */
static uint64_t spin(int rounds)
{
	return TIMED(asm volatile("1: dec %0; jnz 1b" : "+r"(rounds)));
}

static const struct shape shapes[] = {
	{ "calls", NULL, calls },
	{ "calls-to-null", NULL, calls_to_null },
	{ "calls-to-mapped-null", map_first_page, calls_to_null },
	{ "uretprobes", set_probe, under_probes },
	{ "uretprobe-loop", set_probe_and_loop, under_probes },
	{ "signal-lookalikes", forge_signal_frames, on_forged_records },
	{ "tangle", forge_tangles, in_tangles },
	{ "tangle-to-hole", forge_tangles_to_hole, in_tangles },
	{ "patched", forge_callers, under_patched_code },
	{ "frameless", NULL, without_frames },
	{ "maze", forge_mazes, in_mazes },
	{ "maze-to-hole", forge_mazes_to_hole, in_mazes },
	{ "records", forge_records, on_records },
	{ "far-records", forge_far_records, on_records },
	{ "unreadable-callers", forge_unreadable_callers, on_records },
	{ "nested-signals", forge_nested_signals, on_records },
	{ "udp", open_socket, send_to_self },
	{ "module", open_recursion, recurse_in_module },
	{ "spin", NULL, spin },
};

const struct shape *prepare_shape(const char *name, int size)
{
	for (const struct shape *shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++) {
		if (strcmp(shape->name, name))
			continue;
		if (shape->prepare)
			shape->prepare(size);
		return shape;
	}
	errx(2, "no shape is named %s", name);
}
