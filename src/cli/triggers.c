// SPDX-License-Identifier: GPL-2.0-only
/* Harmless system calls that take one known path through the kernel. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "check.h"
#include "triggers.h"

void test_lock(void)
{
	struct flock lock = { .l_type = F_RDLCK };
	static int file = -1;

	if (file < 0)
		file = require(memfd_create("callchain-fix", MFD_CLOEXEC), "create a file");
	require(fcntl(file, F_GETLK, &lock), "test a lock");
}

void ask_group(void)
{
	getpgid(1);
}

void rename_task(void)
{
	prctl(PR_SET_NAME, "callchain-fix");
}
