// SPDX-License-Identifier: GPL-2.0-only
/*
 * For stop-oracle: a server that works under four callers whose text a sample cannot read. The
 * argument says why: they are "forked" and not touched again, "dropped", or "execute-only".
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
/* A fault maps the neighbouring pages too, up to 64 KiB. */
#define APART __attribute__((noipa, aligned(1 << 17)))
#define CALLER(name, callee) APART void name(void) { callee(); asm volatile(""); }

static void serve(void);
static const char *mode;

CALLER(accept_client, serve)
CALLER(listen_for_clients, accept_client)
CALLER(run_server, listen_for_clients)
CALLER(start_server, run_server)

static void *const callers[] = { accept_client, listen_for_clients, run_server, start_server };

APART static bool is_present(void *page)
{
	int map = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	if (pread(map, &entry, sizeof(entry), (uintptr_t)page / PAGE * sizeof(entry)) < 0)
		err(1, "pagemap");
	close(map);
	return entry >> 63;
}

static bool hide(void *page)
{
	int ends[2];

	if (!strcmp(mode, "execute-only"))
		return !mprotect(page, PAGE, PROT_EXEC) && !pipe(ends) &&
		       write(ends[1], page, 1) < 0;
	if (!strcmp(mode, "dropped") && madvise(page, PAGE, MADV_DONTNEED))
		return false;
	return !is_present(page);
}

__attribute__((noipa)) static unsigned int digest(const char *text)
{
	unsigned int sum = 0;

	while (*text)
		sum = sum * 31 + *text++;
	return sum;
}

__attribute__((noipa)) static unsigned int answer(unsigned int request)
{
	char text[64];

	memset(text, 'a' + request % 26, sizeof(text) - 1);
	text[request % sizeof(text)] = 0;
	return digest(text) + (request % 64 ? 1 : getppid());
}

__attribute__((noipa)) static void serve(void)
{
	if (!strcmp(mode, "forked") && fork()) {
		wait(NULL);
		return;
	}
	for (size_t i = 0; i < sizeof(callers) / sizeof(*callers); i++)
		if (!hide(callers[i]))
			errx(1, "%s: a caller's text can still be read", mode);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	for (unsigned int request = 1; request; request++)
		answer(request);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: unreadable forked|dropped|execute-only");
	mode = argv[1];
	start_server();
	return 0;
}
