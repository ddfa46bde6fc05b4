/* What a library provides for the file workloads. Each slot has one operation in flight. */
#ifndef BENCH_FILES_H
#define BENCH_FILES_H

#include "adapter.h"

#include <stdint.h>

/* Comes first. `fd` is the file to read and write. */
void files_set_up(event_loop *loop, int fd, size_t slots);

void start_read(size_t slot, char *buffer, size_t size, uint64_t offset);
void start_write(size_t slot, char *data, size_t size, uint64_t offset);
void start_stat(size_t slot, const char *path);
void start_copy(size_t slot, const char *from, const char *to);

/* The library calls this with the bytes that it has moved, or 0 for a stat or a copy. */
void operation_ended(size_t slot, uint64_t size);

#endif
