/* What bindings for other languages need, and the patterns that the manual shows for them. */
#include "support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>

static void trace_data(eddy_loop *loop, void *arg)
{
    trace("%s", (const char *)eddy_loop_data(loop));
}

TEST(bindings, each_loop_keeps_a_pointer_to_the_end)
{
    eddy_loop *other = eddy_loop_new(eddy_loop_backend(loop));
    eddy_loop_set_data(other, label("other"));
    CHECK(!eddy_loop_data(loop));
    CHECK_OK(eddy_on_free(other, trace_data, NULL));
    CHECK_OK(eddy_loop_free(other));
    CHECK_TRACE("other");
}

TEST(bindings, wake_ups_merge_and_follow_the_posts)
{
    CHECK_OK(eddy_add_hook(loop, EDDY_WOKEN, trace_call, label("woken")));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("");
    eddy_wake(loop);
    eddy_wake(loop);
    CHECK_OK(eddy_post(loop, trace_call, label("posted")));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("posted woken");
}

static _Atomic(eddy_loop *) to_wake;

static void wake_from_handler(int signo)
{
    eddy_wake(to_wake); /* NOLINT(bugprone-signal-handler) */
}

TEST(bindings, a_signal_handler_can_end_a_waiting_tick)
{
    to_wake = loop;
    eddy_hold(loop);
    CHECK_OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake_from_handler}, NULL));
    for (int i = 0; i < 50; i++) {
        CHECK_OK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1 + 5 * i}}, NULL));
        CHECK(tick(loop));
    }
}

static void *wake_from_thread(void *loop)
{
    eddy_wake(loop);
    return NULL;
}

THREADED_TEST(bindings, another_thread_can_end_a_waiting_tick)
{
    eddy_hold(loop);
    for (int i = 0; i < 20; i++) {
        pthread_t thread = start_thread(wake_from_thread, loop);
        CHECK(tick(loop));
        join_thread(thread);
    }
}

/* An ELF file's fifth byte says whether it has 32 or 64 bits. */
static char word_size_of(const char *path)
{
    char size = 0;
    CHECK_EQ(pread(close_after_test(open(path, O_RDONLY)), &size, 1, 4), 1);
    return size;
}

static const char *shared_library(void)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s", build_path("src/libeddy.so"));
    if (SANITIZE_ADDRESS || access(path, R_OK) != 0)
        skip_test("this needs a shared library that was built without sanitizers");
    if (word_size_of(path) != word_size_of("/bin/sh"))
        skip_test("this system's programs can't load a library of another word size");
    return path;
}

TEST_ONCE(bindings, cxx_example_carries_an_exception_round_the_loop)
{
    const char *script =
        "c++ -std=c++11 -Wall -Werror -I\"$1/include\" \"$1/examples/exceptions.cpp\" \"$2\" "
        "-Wl,-rpath,\"${2%/*}\" -o \"$2.exceptions\" && \"$2.exceptions\"; "
        "status=$?; rm -f \"$2.exceptions\"; exit $status";
    const char *library = shared_library();
    CHECK_STR(output_of(ARGV("sh", "-c", script, "sh", source_path("."), library)),
              "caught: the timer failed\n");
}

TEST_ONCE(bindings, python_example_turns_ctrl_c_into_keyboard_interrupt)
{
    const char *library = shared_library();
    struct program python =
        start_program(ARGV("python3", source_path("examples/ctrl_c.py"), library));
    char byte;
    for (byte = 0; byte != '\n';)
        CHECK_EQ(read(python.output, &byte, 1), 1);
    CHECK_OK(kill(python.pid, SIGINT));
    struct program_result result = finish_program(python);
    CHECK_CONTAINS(result.output, "interrupted\n");
    CHECK_OK(result.status);
}
