/* SPDX-License-Identifier: GPL-2.0-only */
/* What all output shares: colour, progress, text from outside, and JSON. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The values are the terminal's. */
enum colour { RED = 31, GREEN, YELLOW, PLAIN = 39 };

/* Pads @word to @width. */
void print_coloured(enum colour colour, const char *word, int width);
/* Rewrites each byte of @text that is not printable ASCII as \xNN, as far as @room lasts. */
void make_printable(char *text, size_t room);

/* The same, in a copy of any length. */
char *printable(const char *text);
/* Ends the command if @memory is NULL. */
void *allocated(void *memory);

/* One line on the standard error, if that is a terminal. Each call replaces the last. */
void __attribute__((format(printf, 1, 2))) show_progress(const char *format, ...);
void end_progress(void);

/* An object with the command's version and the kernel's release. */
struct json_object *begin_report(void);
void add_flag(struct json_object *object, const char *key, bool flag);
void add_text(struct json_object *object, const char *key, const char *text);
void add_count(struct json_object *object, const char *key, uint64_t count);
struct json_object *add_object(struct json_object *object, const char *key);
struct json_object *add_array(struct json_object *object, const char *key);
struct json_object *append_object(struct json_object *array);
/* Also frees it. */
void print_json(struct json_object *object);

#endif
