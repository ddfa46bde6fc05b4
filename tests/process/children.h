/* Starting children in tests, and recording what they do. */
#ifndef TESTS_PROCESS_CHILDREN_H
#define TESTS_PROCESS_CHILDREN_H

#include "support/test.h"

#define OPTIONS(...) (&(eddy_spawn_options){.size = sizeof(eddy_spawn_options), __VA_ARGS__})
#define RECORDED                                                                                   \
    {                                                                                              \
        .kind = EDDY_STDIO_STREAM, .handlers = &recording                                          \
    }

/** A child that ends only when it is told to, or after a while if a test fails. */
#define SLEEPER ARGV("sleep", "30")

struct child {
    int exits, status, signo, closed_streams;
    size_t size;
    char output[4096];
};

/** These take a `struct child` as their argument. */
extern const eddy_stream_handlers recording;
void record_exit(eddy_process *process, int status, int signo, void *arg);

eddy_process *spawn_child(eddy_loop *loop, const char *const argv[],
                          const eddy_spawn_options *options, struct child *child);

/** Runs a child to its end. The result is valid until the next call. */
const struct child *run_child(eddy_loop *loop, const char *const argv[],
                              const eddy_spawn_options *options);

/** Runs a shell script to its end, and returns its standard output. */
const char *script_output(eddy_loop *loop, const char *script, const eddy_spawn_options *options);

/** Checks that spawning fails in this way, and that nothing comes of it. */
void check_refused(eddy_loop *loop, const char *const argv[], const eddy_spawn_options *options,
                   int error, const char *cause);

/** Blocks until a child has ended, without reaping it. */
void await_exit_of(pid_t pid);

/** Once every loop is freed, waits until the library has reaped the children that were left. */
void await_reaper(void);

/** Fails if the test has a child, running or a zombie. */
void check_no_children(void);

/** Makes pidfd_open() fail from now on, as on an old kernel. Other systems never have it. */
void remove_pidfd(void);

/** Defines a test twice: as the system is, and without pidfd. */
#define PROCESS_TEST(suite, name)                                                                  \
    static void suite##_##name##_steps(eddy_loop *loop);                                           \
    THREADED_TEST(suite, name)                                                                     \
    {                                                                                              \
        suite##_##name##_steps(loop);                                                              \
    }                                                                                              \
    THREADED_TEST(suite, name##_without_pidfd)                                                     \
    {                                                                                              \
        remove_pidfd();                                                                            \
        suite##_##name##_steps(loop);                                                              \
    }                                                                                              \
    static void suite##_##name##_steps(eddy_loop *loop)

#endif
