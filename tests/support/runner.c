/*
 * main() for every test program: Criterion's own, steered by the environment.
 *
 *   EDDY_BACKEND       the backend under test; if it can't start, every test is skipped
 *   EDDY_TEST_KIND     "backend" or "once", to run only TEST or only TEST_ONCE
 *   EDDY_TEST_FORK     if set, each test is a plain fork, which is quicker than Criterion's worker
 *   EDDY_TEST_SECONDS  how long a test may take, in place of 30
 *   EDDY_TEST_TALLY    a file, to which the numbers passed, failed and skipped are appended
 *
 * Under ThreadSanitizer only the threaded tests run.
 */
#include "fixture.h"
#include "test.h"

#include <criterion/hooks.h>
#include <criterion/internal/ordered-set.h>
#include <criterion/options.h>
#include <criterion/stats.h>

#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static size_t chosen, passed, failed;

ReportHook(POST_ALL)(struct criterion_global_stats *stats)
{
    passed = stats->tests_passed;
    failed = stats->tests_failed;
}

static void for_each_test(struct criterion_test_set *set, void (*visit)(struct criterion_test *))
{
    FOREACH_SET (struct criterion_suite_set *suite, set->suites) {
        if (!suite->tests)
            continue;
        FOREACH_SET (struct criterion_test *test, suite->tests) {
            visit(test);
        }
    }
}

static void choose(struct criterion_test *test)
{
    const struct test_case *details = test->data->data;
    if (!details) {
        fprintf(stderr, "%s: use TEST or TEST_ONCE, not Test\n", test->data->identifier_);
        exit(EXIT_FAILURE);
    }
    const char *kind = getenv("EDDY_TEST_KIND");
    if ((kind && strcmp(kind, details->with_loop ? "backend" : "once") != 0) ||
        (SANITIZE_THREAD && !details->is_threaded))
        test->data->disabled = true;
    else
        chosen++;
    test->data->timeout = timeout_seconds();
}

static volatile sig_atomic_t running_test;

static void kill_running_test(int signo)
{
    kill((pid_t)running_test, SIGKILL);
}

/* The runner keeps the time, since a test may use the alarm itself. */
static int wait_for_test(pid_t pid)
{
    running_test = pid;
    signal(SIGALRM, kill_running_test);
    alarm(timeout_seconds());
    int status = wait_for_child(pid);
    if (alarm(0) == 0 && status == 128 + SIGKILL)
        fprintf(stderr, "timed out after %u seconds\n", timeout_seconds());
    signal(SIGALRM, SIG_DFL);
    return status;
}

static void run_forked(struct criterion_test *test)
{
    const char *name = test->data->identifier_;
    const char *filter = criterion_options.pattern;
    if (test->data->disabled || (filter && fnmatch(filter, name, 0) != 0))
        return;
    if (criterion_options.logging_threshold == CRITERION_INFO)
        fprintf(stderr, "[RUN ] %s\n", name);
    pid_t pid = fork_child();
    if (pid == 0) {
        begin_memory_checks();
        run_test_case(test->data->data);
        exit(EXIT_SUCCESS);
    }
    int status = wait_for_test(pid);
    if (status == EXIT_SUCCESS) {
        passed++;
    } else if (status != EXIT_SKIPPED) {
        failed++;
        fprintf(stderr, "[FAIL] %s: status %d\n", name, status);
    }
}

/* In a child, so that tests forked from this process find the library unused. */
static int try_backend(void)
{
    pid_t pid = fork_child();
    if (pid == 0) {
        begin_memory_checks();
        if (eddy_loop_new(NULL))
            _exit(EXIT_SUCCESS);
        fprintf(stderr, "SKIP %zu tests: %s\n", chosen, eddy_last_error());
        _exit(EXIT_SKIPPED);
    }
    return wait_for_child(pid);
}

static bool write_tally(void)
{
    const char *path = getenv("EDDY_TEST_TALLY");
    if (!path)
        return true;
    FILE *tally = fopen(path, "a");
    if (!tally) {
        perror(path);
        return false;
    }
    fprintf(tally, "%zu %zu %zu\n", passed, failed, chosen - passed - failed);
    return fclose(tally) == 0;
}

static int run_tests(struct criterion_test_set *set)
{
    for_each_test(set, choose);
    if (chosen == 0)
        return EXIT_SUCCESS;
    int status = try_backend();
    if (status != EXIT_SUCCESS)
        return status;
    /*
     * Criterion's workers need memory at addresses that ThreadSanitizer keeps for itself, and start
     * with an exec, which takes them out of valgrind's sight.
     */
    bool must_fork = SANITIZE_THREAD + UNDER_VALGRIND > 0;
    in_criterion_worker = !must_fork && !getenv("EDDY_TEST_FORK");
    if (in_criterion_worker)
        return criterion_run_all_tests(set) ? EXIT_SUCCESS : EXIT_FAILURE;
    prepare_memory_checks();
    for_each_test(set, run_forked);
    fprintf(stderr, "%zu passed, %zu failed\n", passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char *argv[])
{
    struct criterion_test_set *set = criterion_initialize();
    int status = EXIT_SUCCESS;
    if (criterion_handle_args(argc, argv, true)) {
        status = run_tests(set);
        if (!write_tally())
            status = EXIT_FAILURE;
    }
    criterion_finalize(set);
    return status;
}
