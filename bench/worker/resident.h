#ifndef BENCH_RESIDENT_H
#define BENCH_RESIDENT_H

#include <stdint.h>
#include <sys/types.h>

/* The process's resident memory. Only the difference across a growing phase has a meaning. */
int64_t resident_bytes(void);

/* Any process's, on Linux only. */
int64_t resident_bytes_of(pid_t pid);

#endif
