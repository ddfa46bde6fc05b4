/* Measuring operations that a library hands to its own threads, `job.size` of them at a time. */
#ifndef BENCH_IN_FLIGHT_H
#define BENCH_IN_FLIGHT_H

#include "clocks.h"

/*
 * Answers each request with the nanoseconds on `clock` for one operation. `run` does `count` of
 * them, which is at least `job.size`. The threads may use every CPU.
 */
void serve_in_flight(void (*run)(uint64_t count), int64_t (*clock)(void));

#endif
