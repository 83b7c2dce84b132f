// SPDX-License-Identifier: GPL-2.0-only
/* The stack at every instruction of BPF code. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cases.h"
#include "oracle.h"
#include "trampoline.h"
#include "triggers.h"

/* The dispatcher's page has two halves, which it uses in turn. Each run of it takes long. */
#define DISPATCHER_HALF 2048
#define DISPATCHER_SPAN 24
#define FILTER_SIZE 256
/* It builds a frame, saves three registers and makes room. */
#define JIT_32_PROLOGUE 0xec81535657e58955
/* ret x9: after fexit, a trampoline returns for the traced function, which is then over. */
#define A64_RETURN_TO_PARENT 0xd65f0120

static int subject, sockets[2];

static void run_subject_times(int times)
{
	char packet[64] = {};

	LIBBPF_OPTS(bpf_test_run_opts, run,
		    .data_in = packet, .data_size_in = sizeof(packet), .repeat = times);
	require(bpf_prog_test_run_opts(subject, &run), "run a BPF program");
}

static void run_subject(void)
{
	run_subject_times(1);
}

static void send_packet(void)
{
	char byte = 0;

	require(write(sockets[0], &byte, 1), "send a packet");
	require(recv(sockets[1], &byte, 1, MSG_DONTWAIT), "receive a packet");
}

static struct bpf_object *load_subject(const char *const *names, void (*trigger)(void))
{
	struct bpf_object *object;

	symbols_watch_bpf();
	object = programs_load(&subjects_image, names);
	subject = program_fd(object, names[0]);
	oracle_use(trigger);
	return object;
}

#ifdef __LP64__
/* Older kernels announce a program's functions under one name, or with no size. */
static struct symbol subject_function(unsigned int index, const char *name)
{
	uint64_t starts[3] = {};
	uint32_t sizes[3] = {};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = ARRAY_SIZE(starts), .jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = ARRAY_SIZE(sizes), .jited_func_lens = (uintptr_t)sizes,
	};

	require(bpf_obj_get_info_by_fd(subject, &info, &(uint32_t){ sizeof(info) }),
		"ask for a BPF program's functions");
	skip_without_kernel_symbols();
	if (!starts[index])
		skip("the BPF JIT is off");
	return symbol_add(name, starts[index], sizes[index]);
}

static void nested(const void *unused)
{
	struct symbol outer, middle, inner;
	struct stack callers;

	load_subject((const char *[]){ "outer", NULL }, run_subject);
	outer = subject_function(0, "bpf_prog_outer");
	middle = subject_function(1, "bpf_prog_middle");
	inner = subject_function(2, "bpf_prog_inner");

	callers = callers_of(outer);
	judge_each_instruction(outer, callers);
	callers = on_top(return_address_of(middle), callers);
	judge_each_instruction(middle, callers);
	judge_each_instruction(inner, on_top(return_address_of(inner), callers));
}
#endif

static void tail_call(const void *unused)
{
	struct bpf_object *object =
		load_subject((const char *[]){ "tail_from", "tail_to", NULL }, run_subject);
	int key = 0, target = program_fd(object, "tail_to");
	struct stack callers;

	require(bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "targets"), &key,
				    &target, BPF_ANY), "set the target of a tail call");
	callers = callers_of(program_code("tail_from"));
	judge_each_instruction(program_code("tail_from"), callers);
	judge_each_instruction(program_code("tail_to"), callers);
}

static void trampoline(const void *program)
{
	struct trampoline attached = trampoline_attach(program);
	struct sighting sighting;

	for (uint64_t at = 0; sight_next(attached.code, &at, &sighting);) {
		bool left = IS_ARM64 && (uint32_t)kernel_word(at) == A64_RETURN_TO_PARENT;
		struct stack truth = on_top(at, left ? without_top(attached.callers) :
						       trampoline_callers(&attached, at));

		judge_sighting(&sighting, &truth);
	}
}

#ifdef __x86_64__
/* Only a repeated run goes through the dispatcher. */
static void run_dispatched(void)
{
	run_subject_times(2);
}

static void dispatcher(const void *unused)
{
	struct sighting sighting;
	struct stack callers;
	struct symbol code;

	skip_near_kprobes();
	load_subject((const char *[]){ "dispatched", NULL }, run_dispatched);
	callers = callers_of(program_code("dispatched"));
	code = symbol_find("bpf_dispatcher_xdp");
	if (!sight_at(code.start, &sighting))
		code.start += DISPATCHER_HALF;
	code.size = DISPATCHER_SPAN;
	judge_each_instruction(code, callers);
}
#endif

static struct symbol locate(const char *filter, int descriptor)
{
	struct bpf_object *object = programs_load(&locator_image, (const char *[]){ filter, NULL });
	uint64_t code[] = { 0, 0, descriptor };

	array_write(object, "located", code);
	program_run(program_prepare(object, filter));
	array_read(object, "located", code);
	if (!code[1])
		skip("the BPF JIT is off");
	return symbol_add(filter, code[0], code[1]);
}

/* 32-bit kernels often lack the types for locate(). There a program begins in just one way. */
static struct symbol locate_caller(const char *filter, const char *helper)
{
	uint64_t inside = return_address_of(symbol_find(helper));

	/* Any other name is that of a module which lies nearby. */
	if (strstr(symbol_at(inside).name ?: "", "bpf_prog_run"))
		skip("the BPF JIT is off");
	for (uint64_t start = inside; inside - start < FILTER_SIZE; start--)
		if (kernel_word(start) == JIT_32_PROLOGUE)
			return symbol_add(filter, start, FILTER_SIZE);
	skip("the filter has an unknown prologue");
}

/* Accepts every packet, after a call of the kernel's bpf_user_rnd_u32(). */
static struct symbol attach_socket_filter(void)
{
	struct sock_filter insns[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_RANDOM),
		BPF_STMT(BPF_ST, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
	};
	struct sock_fprog filter = { ARRAY_SIZE(insns), insns };

	skip_near_kprobes();
	require(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets), "make a pair of sockets");
	require(setsockopt(sockets[1], SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)),
		"attach a socket filter");
	oracle_use(send_packet);
	return sizeof(long) == 8 ? locate("socket_filter", sockets[1]) :
				   locate_caller("socket_filter", "bpf_user_rnd_u32");
}

static void socket_filter(const void *unused)
{
	struct symbol code = attach_socket_filter();

	judge_each_instruction(code, callers_of(code));
}

/* Here the filter is in the middle of the chain. */
static void classic_helper(const void *unused)
{
	struct symbol code = attach_socket_filter(), helper = symbol_find("bpf_user_rnd_u32");
	struct stack callers = on_top(return_address_of(helper), callers_of(code));

	helper.size = 1;
	judge_each_instruction(helper, callers);
}

static void seccomp(const void *unused)
{
	/* Reading an argument keeps the kernel from caching the answer. */
	struct sock_filter insns[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(insns), insns };
	struct symbol code;

	require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "install a seccomp filter");
	code = locate("seccomp_filter", 0);
	oracle_use(test_lock);
	judge_each_instruction(code, callers_of(code));
}

const struct check_case jit_cases[] = {
	ON_64_BITS({ "jit_nested", "jit_frames", nested })
	{ "jit_tail_call", "jit_frames", tail_call },
	{ "jit_fentry_trampoline", "jit_frames", trampoline, "on_fentry" },
	{ "jit_fexit_trampoline", "jit_frames", trampoline, "on_fexit" },
	ON_X86_64({ "jit_dispatcher", "jit_frames", dispatcher })
	{ "jit_socket_filter", "jit_frames", socket_filter },
	{ "jit_classic_helper", "jit_frames", classic_helper },
	{ "jit_seccomp", "jit_frames", seccomp },
	{}
};
