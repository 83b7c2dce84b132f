/* SPDX-License-Identifier: GPL-2.0-only */
/* What all output shares: colour, text from outside, and JSON. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <json-c/json.h>
#include <stddef.h>
#include <stdint.h>

/* The values are the terminal's. */
enum colour { RED = 31, GREEN, YELLOW, PLAIN = 39 };

/* Pads @word to @width. */
void print_coloured(enum colour colour, const char *word, int width);
/* Rewrites each byte of @text that is not printable ASCII as \xNN, as far as @room lasts. */
void make_printable(char *text, size_t room);

void add_text(struct json_object *object, const char *key, const char *text);
void add_count(struct json_object *object, const char *key, uint64_t count);
struct json_object *add_array(struct json_object *object, const char *key);
struct json_object *append_object(struct json_object *array);
/* Also frees it. */
void print_json(struct json_object *object);

#endif
