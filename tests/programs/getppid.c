// SPDX-License-Identifier: GPL-2.0-only
/* Samples getppid() under outer > inner: in main, or with an argument in a thread. */
#include <err.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "own-samples.h"

PROBED void inner(void)
{
	getppid();
	KEEP_FRAME();
}

PROBED void *outer(void *unused)
{
	struct ring *ring = sample_system_call(SYS_getppid);

	/* The first call may find the vDSO's pages absent. */
	getppid();
	ring_next(ring, PERF_RECORD_SAMPLE);
	/* The later calls meet cached rules. */
	for (int i = 0; i < 3; i++)
		inner();
	print_samples(ring, "getppid");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 1)
		outer(NULL);
	else if (pthread_create(&thread, NULL, outer, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
	return 0;
}
