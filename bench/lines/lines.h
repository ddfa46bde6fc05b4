/* Cutting text into lines. Each library copies a block in once, as a read would, and cuts it. */
#ifndef BENCH_LINES_H
#define BENCH_LINES_H

#include "harness.h"

extern uint64_t lines_seen, line_bytes_seen;

void open_line_reader(void);

/* Delivers every line that `block` completes. */
void feed_lines(const char *block, size_t size);

#endif
