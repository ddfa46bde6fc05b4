/* What the parts of the harness do before and after each test. */
#ifndef TESTS_SUPPORT_FIXTURE_H
#define TESTS_SUPPORT_FIXTURE_H

#include "check.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    EXIT_SKIPPED = 77
};

/** False in a test that the runner has forked itself. */
extern bool in_criterion_worker;

void begin_checks(void);
void end_checks(void);

void begin_counting_blocks(void);
void check_no_leaked_blocks(void);

void begin_counting_fds(void);
void check_no_leaked_fds(void);

/** In the runner, before it forks the tests. */
void prepare_memory_checks(void);
void begin_memory_checks(void);
void check_no_unreachable_memory(void);

/** Under ASan or valgrind, makes touching the bytes an error, and allows it again. */
void forbid_access(void *bytes, size_t size);
void allow_access(void *bytes, size_t size);

#endif
