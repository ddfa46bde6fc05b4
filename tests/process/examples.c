/* The examples, run from a shell. */
#include "children.h"

#include <signal.h>
#include <stdio.h>

/* Runs a script in which "$0" is the example. */
static struct program_result run_script(const char *example, const char *script)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples weren't built");
    char name[64];
    snprintf(name, sizeof name, "examples/%s", example);
    return run_program(ARGV("sh", "-c", script, build_path(name)));
}

static void check_script(const char *example, const char *script, const char *output, int status)
{
    struct program_result result = run_script(example, script);
    CHECK_STR(result.output, output);
    CHECK_EQ(result.status, status);
}

TEST(time_limit, numbers_lines_and_exits_as_the_program_does)
{
    check_script("time_limit", "\"$0\" 40 sh -c 'echo a; echo b >&2; exit 3'", "1: a\n2: b\n", 3);
}

TEST_ONCE(time_limit, ends_a_slow_program_and_all_that_it_started)
{
    check_script("time_limit", "\"$0\" 0.01 sleep 40", "", 128 + SIGTERM);
    /* The test would time out if the limit died with the shell. Its status depends on who wins. */
    int status = run_script("time_limit", "\"$0\" 0.1 sh -c 'sleep 40 & exit 0'").status;
    CHECK(status == 0 || status == 128 + SIGTERM);
    CHECK_GE(run_script("time_limit", "\"$0\" 0.1 sh -c 'trap \"\" TERM; sleep 40'").status, 128);
}

TEST_ONCE(time_limit, passes_signals_on_and_names_a_missing_program)
{
    check_script("time_limit", "\"$0\" 40 sh -c 'kill -HUP $PPID; sleep 40'", "", 128 + SIGHUP);
    struct program_result result = run_script("time_limit", "\"$0\" 1 eddy-no-such");
    CHECK_EQ(result.status, 127);
    CHECK_CONTAINS(result.output, "no such program");
}
