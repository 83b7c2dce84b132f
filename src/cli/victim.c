// SPDX-License-Identifier: GPL-2.0-only
/* Runs the built-in victim program from memory. */
#include <errno.h>
#include <gelf.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "symbols.h"
#include "victim.h"

static char path[32], name[64];
static Elf *elf;
static int file;

static void add_symbols(void)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	while ((section = elf_nextscn(elf, section))) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 1; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
			symbol_add(elf_strptr(elf, header.sh_link, symbol.st_name),
				   symbol.st_value, symbol.st_size);
	}
}

static uint64_t file_offset(const char *symbol)
{
	uint64_t address = symbol_find(symbol).start;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	skip("the victim's file does not hold %s", symbol);
}

static void victim_choose(const char *scenario)
{
	uint64_t address = symbol_find(scenario).start;

	require(pwrite(file, &address, symbol_find("scenario").size, file_offset("scenario")),
		"write the victim");
}

void victim_load(const struct image *image, const char *scenario)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	snprintf(name, sizeof(name), "callchain-fix-victim-%lld.%09ld", (long long)now.tv_sec,
		 now.tv_nsec);
	file = require(memfd_create(name, MFD_CLOEXEC), "create the victim");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	require(write(file, image->bytes, image->size), "write the victim");
	elf_version(EV_CURRENT);
	elf = elf_begin(file, ELF_C_READ, NULL);
	if (!elf)
		skip("cannot read the victim: %s", elf_errmsg(-1));
	add_symbols();
	/* There a handler without a restorer of its own returns to the vDSO, above the victim. */
	if (IS_ARM64)
		symbol_add("plain_restorer", 1ULL << 32, 1ULL << 52);
	victim_choose(scenario);
}

const char *victim_name(void)
{
	return name;
}

void victim_hook_returns(const char *const *functions)
{
	for (; *functions; functions++) {
		struct perf_event_attr attr = victim_probe(*functions, true);

		event_open(&attr, THIS_CPU, "open a uretprobe");
	}
}

struct stack victim_stack(const char *const *functions)
{
	return *functions ? anywhere_in(symbol_find(*functions), victim_stack(functions + 1)) :
			    (struct stack){};
}

struct perf_event_attr victim_probe(const char *symbol, bool on_return)
{
	return uprobe_event(path, file_offset(symbol), on_return);
}

void victim_run(void)
{
	pid_t child = require(fork(), "start the victim");
	int status;

	if (!child) {
		/* Fills the top page of the stack, which make_room() unmaps. */
		char padding[] = { [0 ... 4095] = '=', 0 };

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* So that the page of the uprobes has the same address in each run. */
		personality(ADDR_NO_RANDOMIZE);
		execle(path, "callchain-fix-victim", NULL, (char *[]){ padding, NULL });
		_exit(errno);
	}
	require(waitpid(child, &status, 0), "wait for the victim");
	if (WIFSIGNALED(status))
		fail("the victim was ended by a signal: %s", strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status))
		skip("cannot run the victim: %s", strerror(WEXITSTATUS(status)));
}
