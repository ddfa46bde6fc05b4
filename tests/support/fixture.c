/* Leak checks run as part of the test's body, because Criterion passes a test whose .fini fails. */
#include "fixture.h"
#include "scrambler.h"
#include "test.h"

#include <stdlib.h>

static eddy_loop *unfreed_loop;

static void begin_test(void)
{
    /* A Criterion program started with this variable would take itself for a worker. */
    unsetenv("BXFI_MAP");
    begin_checks();
    begin_counting_blocks();
    prepare_test_filter();
    /* libkqueue opens descriptors on first use, and keeps them. */
    if (WITH_LIBKQUEUE)
        eddy_backend_check("kqueue");
    begin_counting_fds();
}

static void end_test(void)
{
    check_no_leaked_fds();
    check_no_leaked_blocks();
    check_no_unreachable_memory();
    end_checks();
}

static void forget_loop(eddy_loop *loop, void *arg)
{
    unfreed_loop = NULL;
}

static void run_with_loop(void (*body)(eddy_loop *loop))
{
    unfreed_loop = eddy_loop_new(NULL);
    CHECK(unfreed_loop);
    CHECK_OK(eddy_on_free(unfreed_loop, forget_loop, NULL));
    body(unfreed_loop);
    stop_failing_allocations();
    CHECK_OK(eddy_loop_free(unfreed_loop));
}

void run_test_case(const struct test_case *test)
{
    begin_test();
    if (test->with_loop)
        run_with_loop(test->with_loop);
    else
        test->without_loop();
    end_test();
}
