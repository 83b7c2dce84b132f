/* SPDX-License-Identifier: GPL-2.0-only */
/* As much of the kernel as the module's deciding code needs to compile on the host. */
#ifndef HOST_KERNEL_H
#define HOST_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef int16_t s16;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;

#define fallthrough __attribute__((__fallthrough__))
#define U8_MAX UINT8_MAX
#define S32_MIN INT32_MIN
#define min(one, other) ((one) < (other) ? (one) : (other))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define BIT(number) (1UL << (number))
#define TASK_SIZE_MAX ((1UL << 47) - 4096)
#define MAX_URETPROBE_DEPTH 64

struct return_instance {
	unsigned long stack;
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

/* A test that needs these defines them. */
bool virt_addr_valid(const void *address);
long copy_from_kernel_nofault(void *to, const void *from, size_t size);

#endif
