/* SPDX-License-Identifier: GPL-2.0-only */
/* Sets of structures, as trees of tsearch(). What a survey gathers lives until the command ends. */
#ifndef SET_H
#define SET_H

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"

#define ORDER(one, other) (((one) > (other)) - ((one) < (other)))

/* The member that equals @key. If there is none, a copy of @key is added. */
#define SET_ADD(set, key, compare) set_add(set, key, sizeof(*(key)), compare)

static inline void *set_add(void **set, const void *key, size_t size, comparison_fn_t compare)
{
	void **member = allocated(tsearch(key, set, compare));

	if (*member == key)
		*member = memcpy(allocated(malloc(size)), key, size);
	return *member;
}

#endif
