// SPDX-License-Identifier: GPL-2.0-only
/* What all output shares: colour, text from outside, and JSON. */
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"

void print_coloured(enum colour colour, const char *word, int width)
{
	const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
	bool wanted = isatty(STDOUT_FILENO) && !(refused && *refused) &&
		      terminal && strcmp(terminal, "dumb");

	if (wanted && colour != PLAIN)
		printf("\033[%dm%-*s\033[0m", colour, width, word);
	else
		printf("%-*s", width, word);
}

void make_printable(char *text, size_t room)
{
	size_t length = 0;

	for (const char *from = strdupa(text); *from; from++) {
		bool plain = isprint((unsigned char)*from);

		if (length + strlen(plain ? "c" : "\\xNN") >= room)
			break;
		length += sprintf(text + length, plain ? "%c" : "\\x%02x", (unsigned char)*from);
	}
	text[length] = '\0';
}

void add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

void add_count(struct json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_object_new_uint64(count));
}

struct json_object *add_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

struct json_object *append_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

void print_json(struct json_object *object)
{
	puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY |
					    JSON_C_TO_STRING_SPACED |
					    JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(object);
}
