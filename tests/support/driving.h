/* Running a loop from a test. */
#ifndef TESTS_SUPPORT_DRIVING_H
#define TESTS_SUPPORT_DRIVING_H

#include <eddy/inspect.h>

#include <pthread.h>

/** Ticks until `condition`, which has no side effects. Running out of work first fails the test. */
#define RUN_UNTIL(loop, condition)                                                                 \
    while (!(condition))                                                                           \
    CHECK(tick(loop) || (condition))

/** Waits for 20 ms, and fails if that takes more than a few ticks. It restarts the counters. */
#define CHECK_NO_SPIN(loop) CHECK_LE(ticks_while_waiting(loop, EDDY_MS(20)), 8)

/** One tick, which must not fail: waiting, or not. Both return true if work remains. */
bool tick(eddy_loop *loop);
bool tick_now(eddy_loop *loop);

/** Keeps the loop running for `time` on its own clock, and counts the ticks. */
uint64_t ticks_while_waiting(eddy_loop *loop, eddy_ns time);

/**
 * Sends `data` on the socket `fd` again and again, with ticks that don't wait, until the peer
 * refuses it or `most` bytes have gone. Returns how many have.
 */
size_t flood_socket(eddy_loop *loop, int fd, const void *data, size_t size, size_t most);

/** The counters, which must be enabled. */
eddy_counters counters_of(const eddy_loop *loop);

/** What eddy_dump() writes. The text is valid until the next call. */
const char *dump_of(eddy_loop *loop);

bool is_on_libkqueue(const eddy_loop *loop);

/** Skips the test where a reset reads as an end, and a refusal goes unseen. */
void require_socket_errors(const eddy_loop *loop);

/** Skips the test if a forked child can't use this loop's backend, as on libkqueue. */
void require_fork(const eddy_loop *loop);

/** Callbacks that stop the loop. */
void stop_loop(eddy_loop *loop, void *arg);
void stop_loop_on_timer(eddy_loop *loop, eddy_timer timer, void *arg);

/** CLOCK_MONOTONIC, read without the library. */
eddy_ns real_now(void);

/** Blocks for at least `time`, as slow work would. Never use it to wait for something. */
void work_for(eddy_ns time);

/** A number below `limit`, from a sequence that depends only on `*seed`. */
uint32_t random_below(uint64_t *seed, uint32_t limit);

pthread_t start_thread(void *(*body)(void *arg), void *arg);
void *join_thread(pthread_t thread);

#endif
