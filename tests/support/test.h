/*
 * The test harness. Include this header and list the file in a program (see tests/meson.build).
 *
 *     TEST(timers, fire_in_order)
 *     {
 *         CHECK_OK(eddy_use_virtual_clock(loop));
 *         CHECK(eddy_add_timer(loop, EDDY_SEC(2), trace_timer, label("b")));
 *         CHECK(eddy_add_timer(loop, EDDY_SEC(1), trace_timer, label("a")));
 *         CHECK_OK(eddy_run(loop));
 *         CHECK_TRACE("a b");
 *     }
 *
 * Each test has a process of its own, so static variables start at zero, and 30 seconds. Afterwards
 * its loop is freed, unless it did that itself, and it fails if a descriptor or a block has leaked.
 *
 * meson runs each program once for each backend. By hand:
 *
 *     EDDY_BACKEND=poll build/dev/tests/test-loop --filter 'timers/fire*'
 */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "allocator.h"
#include "check.h"
#include "descriptors.h"
#include "driving.h"
#include "process.h"
#include "trace.h"

#include <eddy/eddy.h>

#include <criterion/criterion.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

/** A test that runs on every backend, with a new `eddy_loop *loop`. */
#define TEST(suite, name) DEFINE_TEST(suite, name, eddy_loop *loop, with_loop, false)

/** A test that doesn't depend on the backend. It runs once, and is given no loop. */
#define TEST_ONCE(suite, name) DEFINE_TEST(suite, name, void, without_loop, false)

/** The same two, for tests with threads, the library's included. They also run under TSan. */
#define THREADED_TEST(suite, name)      DEFINE_TEST(suite, name, eddy_loop *loop, with_loop, true)
#define THREADED_TEST_ONCE(suite, name) DEFINE_TEST(suite, name, void, without_loop, true)

#define DEFINE_TEST(suite, name, parameters, kind, threaded)                                       \
    static void suite##_##name##_body(parameters);                                                 \
    static struct test_case suite##_##name##_case = {.kind = suite##_##name##_body,                \
                                                     .is_threaded = (threaded)};                   \
    Test(suite, name, .data = &suite##_##name##_case)                                              \
    {                                                                                              \
        run_test_case(&suite##_##name##_case);                                                     \
    }                                                                                              \
    static void suite##_##name##_body(parameters)

struct test_case {
    void (*with_loop)(eddy_loop *loop);
    void (*without_loop)(void);
    bool is_threaded;
};

void run_test_case(const struct test_case *test);

#endif
