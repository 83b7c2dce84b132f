// SPDX-License-Identifier: GPL-2.0-only
/* Counts words in a tree, with the usual calls of the C library. step-oracle steps work(). */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "stop.h"

struct node {
	struct node *left, *right;
	char *word;
	long count;
};

static const char *volatile text = "the quick brown fox, 42 of them, jumps over the lazy dog -7";

static unsigned int weight(const char *word)
{
	unsigned int sum = 0;

	for (; *word; word++)
		sum = sum * 31 + (*word ^ sum >> 3);
	return sum;
}

static unsigned int (*volatile weigh)(const char *) = weight;

static struct node *insert(struct node *node, const char *word)
{
	int order = node ? strcmp(word, node->word) : 0;

	if (!node) {
		node = calloc(1, sizeof(*node));
		node->word = strdup(word);
	}
	if (order < 0)
		node->left = insert(node->left, word);
	else if (order > 0)
		node->right = insert(node->right, word);
	else
		node->count += isalpha(*word) ? weigh(word) % 7 : strtol(word, NULL, 10);
	return node;
}

static int describe(struct node *node, char *to, int room)
{
	int length;

	if (!node)
		return 0;
	length = describe(node->left, to, room);
	length += snprintf(to + length, room - length, "%s=%ld ", node->word, node->count);
	length += describe(node->right, to + length, room - length);
	free(node->word);
	free(node);
	return length;
}

__attribute__((noinline)) int work(void)
{
	char copy[strlen(text) + 1], line[256];
	struct node *tree = NULL;

	memcpy(copy, text, sizeof(copy));
	for (char *word = strtok(copy, " ,"); word; word = strtok(NULL, " ,"))
		tree = insert(tree, word);
	/* The vDSO's other clocks retry for ever if stepping them takes longer than a tick. */
#ifdef __x86_64__
	time(NULL);
#elif defined(__aarch64__)
	clock_getres(CLOCK_REALTIME, NULL);
#endif
	return write(-1, line, describe(tree, line, sizeof(line))) + getppid();
}

int main(void)
{
	STOP();
	work();
	STOP();
	return 0;
}
