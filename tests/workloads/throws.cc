// SPDX-License-Identifier: GPL-2.0-only
// A throw from a .cold part, through a destructor, a realigned stack and a frame of variable size.
// It includes no header, since there are none for 32 bits. step-oracle steps work().
#include "stop.h"

#define CALLED __attribute__((noipa))

static volatile int count = 3;

struct Guard {
	CALLED ~Guard() { count = count + 1; }
};

static CALLED int check(int *values, int limit)
{
	if (*values > limit)
		throw *values;
	return *values;
}

static CALLED int realigned(int value, int limit)
{
	alignas(64) int aligned[16] = { value };
	int variable[count];

	variable[0] = check(aligned, limit);
	return check(variable, limit) + 1;
}

static CALLED int guarded(int value)
{
	Guard guard;

	return realigned(value, 1) + 1;
}

CALLED int work()
{
	try {
		return guarded(1) + guarded(2);
	} catch (int value) {
		return value;
	}
}

int main()
{
	STOP();
	count = work();
	STOP();
}
