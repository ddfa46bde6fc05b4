/*
 * The helper program's side of a measurement.
 *
 * A helper is started for one library, one workload and one size. It sets up and writes "ready".
 * For each byte on standard input it makes one run and writes "value FIGURE". At the end of input
 * it checks its work and writes "done". It may instead write "error REASON" or "skip REASON" and
 * exit. Its exit frees what it has set up.
 */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND      INT64_C(1000000000)

/* What eddy-bench asked for. */
struct job {
    size_t size;
    size_t active;
    /* How long one run should take. */
    int64_t duration;
};

extern struct job job;

/* Reports a failed check or call, and exits. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* As fail(), with the text for errno. */
_Noreturn void fail_system(const char *what);

/* Reports that this library can't run this job, and exits. */
_Noreturn void skip(const char *reason);

/* Fails unless `counted` is `expected`. */
void check_count(const char *what, uint64_t counted, uint64_t expected);

/* Returns zeroed memory, or fails. */
void *allocate(size_t count, size_t size);

/* Ends the process if the next step hangs. */
void arm_watchdog(void);

/* Answers each request with the figure that `run` returns. The workload has warmed itself up. */
void serve_runs(double (*run)(void));

/*
 * Warms up, and answers each request with the CPU nanoseconds for one operation. `step` does about
 * `wanted` operations, at least one, and returns how many it did.
 */
void serve_cost(uint64_t (*step)(uint64_t wanted));

/*
 * The same two for a workload that stays inside its loop, as a server does, and so calls from a
 * callback. await_request() returns false when there are no more.
 */
bool await_request(void);
void answer_request(double figure);

/* Takes the operations of the last step, or 0 at first. Returns how many to do next; 0 ends it. */
uint64_t next_step(uint64_t done);

/* Sorts `values`. */
int64_t median_of(int64_t *values, size_t count);

#endif
