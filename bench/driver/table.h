/* One row's figures for people to read, on standard output. */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

#include "results.h"
#include "words.h"

enum {
    NAME_WIDTH = 23
};

/*
 * Prints each figure with its spread and a bar. With a `base`, each has the median of its ratios to
 * that one within a round. Without, each is set against the winner, and eddy against the peers.
 */
void print_row(const struct row *row, const struct figure *base);

void print_spread(const struct figure *figure);

/* These return `text`. A value has at least three significant digits. */
const char *format_value(double value, char text[WORD_SIZE]);
const char *describe_busy(struct usage usage, char text[MESSAGE_SIZE]);

#endif
