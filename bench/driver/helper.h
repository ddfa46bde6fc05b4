/* Starting a helper program and talking to it. worker/harness.h has the protocol. */
#ifndef BENCH_HELPER_H
#define BENCH_HELPER_H

#include "messages.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

enum helper_state {
    HELPER_WORKING,
    HELPER_SKIPPED,
    HELPER_FAILED,
};

struct helper {
    pid_t pid;
    FILE *channel;
    enum helper_state state;
    /* What followed the word of the last reply, or why the helper isn't working. */
    char text[MESSAGE_SIZE];
};

/* Finds the helpers: beside the program in a build folder, or in its prefix's libexec folder. */
void helpers_locate(const char *argv0);

/*
 * Starts a library's helper, or the program at that path if `library` has a slash. `arguments` ends
 * with NULL. After a failure here or below, the other calls do nothing.
 */
void helper_start(struct helper *helper, const char *library, const char *const *arguments);

void helper_request_run(struct helper *helper);
void helper_request_end(struct helper *helper);

/* Reads a reply, and returns true if it starts with `word`. */
bool helper_expect(struct helper *helper, const char *word);

/* Waits for the helper's exit. A bad one is a failure. */
void helper_wait(struct helper *helper);

#endif
