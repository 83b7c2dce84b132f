// SPDX-License-Identifier: GPL-2.0-only
/* What all output shares: colour, progress, text from outside, and JSON. */
#include <ctype.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "command.h"
#include "output.h"

#define PROGRESS_WIDTH 60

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

char *printable(const char *text)
{
	const size_t room = strlen(text) * strlen("\\xNN") + 1;
	char *copy = allocated(malloc(room));

	snprintf(copy, room, "%s", text);
	make_printable(copy, room);
	return copy;
}

void *allocated(void *memory)
{
	if (!memory)
		errx(EXIT_NOT_RUN, "out of memory");
	return memory;
}

void show_progress(const char *format, ...)
{
	char line[PROGRESS_WIDTH + 1];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%-*s\r", PROGRESS_WIDTH, line);
}

void end_progress(void)
{
	show_progress(" ");
}

struct json_object *begin_report(void)
{
	struct json_object *report = json_object_new_object();
	struct utsname system;

	uname(&system);
	make_printable(system.release, sizeof(system.release));
	add_text(report, "version", CALLCHAIN_FIX_VERSION);
	add_text(report, "kernel", system.release);
	return report;
}

void add_flag(struct json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, json_object_new_boolean(flag));
}

void add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

void add_count(struct json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_object_new_uint64(count));
}

struct json_object *add_object(struct json_object *object, const char *key)
{
	struct json_object *inner = json_object_new_object();

	json_object_object_add(object, key, inner);
	return inner;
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
