/* SPDX-License-Identifier: GPL-2.0-only */
/* As much of the kernel as the module's deciding code needs to compile on the host. */
#ifndef HOST_KERNEL_H
#define HOST_KERNEL_H

#include <limits.h>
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
#define noinline __attribute__((__noinline__))
#define __aligned(size) __attribute__((__aligned__(size)))
#undef __always_inline
#define __always_inline inline
#define __user
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* The host stands in for an x86-64 kernel without uprobes. */
#define ENABLED_CONFIG_X86 true
#define ENABLED_CONFIG_X86_64 true
#define ENABLED_CONFIG_64BIT true
#define ENABLED_CONFIG_UPROBES false
#define IS_ENABLED(CONFIG_NAME) ENABLED_##CONFIG_NAME
#define U8_MAX UINT8_MAX
#define U32_MAX UINT32_MAX
#define S32_MIN INT32_MIN
#define min(one, other) ((one) < (other) ? (one) : (other))
#define max(one, other) ((one) > (other) ? (one) : (other))
#define min_t(type, one, other) min((type)(one), (type)(other))
#define round_down(number, to) ((number) & ~((__typeof__(number))(to) - 1))
#define round_up(number, to) round_down((number) + (to) - 1, to)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define BIT(number) (1UL << (number))
#define TASK_SIZE_MAX ((1UL << 47) - 4096)
#define MAX_URETPROBE_DEPTH 64
#define BITS_PER_BYTE 8
#define PAGE_SIZE 4096UL
#define PAGE_MASK (-PAGE_SIZE)
#define offset_in_page(address) ((address) % PAGE_SIZE)
#define DIV_ROUND_UP(number, by) (((number) + (by) - 1) / (by))
#define CALL_INSN_OPCODE 0xe8
#define CALL_INSN_SIZE 5
/* Any odd numbers will do. */
#define GOLDEN_RATIO_32 0x9e3779b1U
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

static inline u32 hash_32(u32 value, unsigned int bits)
{
	return value * GOLDEN_RATIO_32 >> (32 - bits);
}

static inline s64 sign_extend64(u64 value, int sign_bit)
{
	return (s64)(value << (63 - sign_bit)) >> (63 - sign_bit);
}

static inline u64 rol64(u64 value, unsigned int bits)
{
	return value << bits | value >> (64 - bits);
}

struct pt_regs {
	unsigned long dx, sp, ip;
};

struct return_instance {
	unsigned long stack;
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

/* A test that needs these defines them. */
void kvfree(const void *address);
bool virt_addr_valid(const void *address);
long copy_from_kernel_nofault(void *to, const void *from, size_t size);

#endif
