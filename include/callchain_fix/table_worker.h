/* SPDX-License-Identifier: GPL-2.0-only */
/* How a file that a sample has met comes by its table. */
#ifndef CALLCHAIN_FIX_TABLE_WORKER_H
#define CALLCHAIN_FIX_TABLE_WORKER_H

#include <linux/workqueue.h>

#include <callchain_fix/make_table.h>

struct file;
struct kobject;
struct stored_file;

extern struct workqueue_struct *table_workqueue;

/* Does nothing the second time. Only tables_exit(), after the last sample, undoes it. */
int tables_start(void);
void tables_exit(void);
/* Then a sample queues no irq_work: a suspended interrupt controller could lose it. */
bool worker_is_stopped(void);
int add_table_files(struct kobject *directory);

/* In a CPU's outermost walk: asks for the file at @address, and for the process's other files. */
void request_tables(unsigned long address);
void requests_start(void);
void requests_exit(void);
unsigned int waiting_requests(void);

/*
 * Takes @stored and its file. Its verdict is a refusal, or TABLE_MADE if it is to be read. An
 * @urgent one is on a sampled stack.
 */
void queue_file(struct stored_file *stored, bool urgent);
unsigned int queued_files(void);
bool others_are_waiting(kuid_t user);
/* Sleeps as long as the share of a CPU needs after this much work. False means stop. */
bool pay_for_work(u64 nanoseconds);
/* The same while a table is made, for the time that the thread has run since the last call. */
bool pay_for_runtime(void);

/* In any context. Whether the worker can read @file, and at no user's mercy. */
bool may_read_file(struct file *file);
enum table_verdict read_table(const struct stored_file *stored, struct unwind_table **table);

#endif
