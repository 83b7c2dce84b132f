// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a polling thread of io_uring busy for a second. That thread never runs user code. */
#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

int main(void)
{
	struct io_uring_params options = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 5000 };
	int ring = require(syscall(SYS_io_uring_setup, 1, &options), "set up a ring");

	/* It polls only once it has slept and been woken. */
	for (int i = 0; i < 10; i++) {
		require(syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0),
			"wake its thread");
		usleep(100000);
	}
	return 0;
}
