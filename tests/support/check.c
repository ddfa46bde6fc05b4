#include "fixture.h"
#include "test.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const relation_names[] = {
    [EQUAL_TO] = "equal to", [OTHER_THAN] = "other than", [AT_LEAST] = "at least",
    [AT_MOST] = "at most",   [CONTAINING] = "containing", [WITHOUT] = "without",
};

bool in_criterion_worker = true;

static pid_t test_process;
static pthread_t test_thread;
static bool has_verdict;

/* Criterion would pass a test that calls exit(0) half-way. */
static void refuse_early_exit(void)
{
    if (has_verdict || getpid() != test_process)
        return;
    fputs("exit() was called before the test's end\n", stderr);
    _exit(EXIT_FAILURE);
}

void end_checks(void)
{
    has_verdict = true;
}

void begin_checks(void)
{
    atexit(refuse_early_exit);
    test_process = getpid();
    test_thread = pthread_self();
}

void fail_at(const char *file, int line, const char *format, ...)
{
    int error = errno;
    char what[8192];
    va_list values;
    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);

    char report[sizeof what + 1024];
    snprintf(report, sizeof report, "%s:%d: %s\n(errno: %s; last error: \"%s\")", file, line, what,
             strerror(error), eddy_last_error());

    /* Criterion ends a test with longjmp(), which only the thread that began it can do. */
    if (in_criterion_worker && getpid() == test_process &&
        pthread_equal(pthread_self(), test_thread)) {
        end_checks();
        cr_assert_fail("%s", report);
    }
    fprintf(stderr, "%s\n", report);
    _exit(EXIT_FAILURE);
}

void skip_test(const char *format, ...)
{
    char reason[512];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    end_checks();
    if (in_criterion_worker) {
        fprintf(stderr, "SKIP %s/%s: %s\n", criterion_current_test->category,
                criterion_current_test->name, reason);
        cr_skip_test("%s", reason);
    }
    fprintf(stderr, "SKIP: %s\n", reason);
    _exit(EXIT_SKIPPED);
}

void check_number(const char *file, int line, const char *source, intmax_t actual,
                  enum check_relation relation, intmax_t expected)
{
    if ((relation == EQUAL_TO && actual == expected) ||
        (relation == OTHER_THAN && actual != expected) ||
        (relation == AT_LEAST && actual >= expected) || (relation == AT_MOST && actual <= expected))
        return;
    fail_at(file, line, "%s is %jd, not a number %s %jd", source, actual, relation_names[relation],
            expected);
}

void check_text(const char *file, int line, const char *actual, enum check_relation relation,
                const char *expected)
{
    if (!actual || !expected)
        fail_at(file, line, "a string is NULL");
    if ((relation == EQUAL_TO && strcmp(actual, expected) == 0) ||
        (relation == CONTAINING && strstr(actual, expected)) ||
        (relation == WITHOUT && !strstr(actual, expected)))
        return;
    fail_at(file, line, "wanted text %s \"%s\"\nbut got \"%s\"", relation_names[relation], expected,
            actual);
}
