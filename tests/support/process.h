/* Other processes: forked children, and programs such as the examples. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <sys/types.h>

/** A NULL-terminated argument vector. */
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/** A running program. `output` is a blocking pipe from its standard output and error. */
struct program {
    pid_t pid;
    int output;
};

struct program_result {
    /** As wait_for_child() gives it. */
    int status;
    /** Valid until the next program finishes. */
    const char *output;
};

/**
 * Starts a program, found in $PATH unless it has a slash, with the test's environment and so with
 * its backend. It gets SIGALRM after twice a test's time, so that a failed test leaves nothing
 * behind.
 */
struct program start_program(const char *const argv[]);

/** Reads the program's output to its end, and waits for it. */
struct program_result finish_program(struct program program);

/** Both of the above. */
struct program_result run_program(const char *const argv[]);

/** Runs a program that must exit with 0, and returns its output. */
const char *output_of(const char *const argv[]);

/** How long a test may take. */
unsigned timeout_seconds(void);

/** fork(), with the same alarm. The child may use CHECK, and must end with _exit(). */
pid_t fork_child(void);

/** Returns the child's exit status, or 128 plus the signal that killed it. */
int wait_for_child(pid_t pid);

/** The full path of a file in the build folder, such as "examples/timers", or in the checkout. */
const char *build_path(const char *name);
const char *source_path(const char *name);

#endif
