/* The examples, run from a shell. */
#include "children.h"
#include "ptys.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

static const char *example_path(const char *example)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples weren't built");
    /* The examples leave alone what is ignored, as these are under nohup or in the background. */
    static const int used[] = {SIGHUP, SIGINT, SIGQUIT, SIGTSTP};
    for (size_t i = 0; i < sizeof used / sizeof *used; i++)
        signal(used[i], SIG_DFL);
    char name[64];
    snprintf(name, sizeof name, "examples/%s", example);
    return build_path(name);
}

/* Runs a script in which "$0" is the example. */
static struct program_result run_script(const char *example, const char *script)
{
    return run_program(ARGV("sh", "-c", script, example_path(example)));
}

static pid_t start_script_on(struct pty pty, const char *example, const char *script)
{
    return start_on_terminal(pty, ARGV("sh", "-c", script, example_path(example)));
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

TEST(on_pty, gives_a_terminal_to_a_pipeline)
{
    check_script("on_pty", "\"$0\" sh -c 'stty size; exit 3' </dev/null", "24 80\r\n", 3);
    check_script("on_pty", "printf 'a\\nbc' | \"$0\" sh -c 'cat >/dev/null; cat; echo' | cat",
                 "a\r\nbc\r\n", 0);
}

TEST_ONCE(on_pty, loses_nothing_between_files)
{
    const char *script = "d=$(mktemp -d) && cd \"$d\" && trap 'rm -r \"$d\"' EXIT\n"
                         "{ printf '%020000d\\n%01000d\\n' 1 2; seq 40000; printf end; } >in\n"
                         "\"$0\" sh -c 'cat >copy' <in >/dev/null && cmp in copy &&\n"
                         "\"$0\" cat in </dev/null >out && tr -d '\\r' <out | cmp - in";
    check_script("on_pty", script, "", 0);
}

TEST_ONCE(on_pty, ends_when_either_side_has_had_enough)
{
    check_script("on_pty", "\"$0\" yes </dev/null | head -n 1", "y\r\n", 0);
    check_script("on_pty", "yes | \"$0\" sh -c 'exit 5' >/dev/null", "", 5);
    check_script("on_pty", "\"$0\" sh -c 'kill $PPID; exec sleep 40' </dev/null", "",
                 128 + SIGTERM);
    struct program_result result = run_script("on_pty", "\"$0\" eddy-no-such </dev/null");
    CHECK_EQ(result.status, 127);
    CHECK_CONTAINS(result.output, "no such program");
}

TEST(on_pty, follows_our_terminal_and_puts_it_back)
{
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    CHECK_OK(ioctl(pty.master, TIOCSWINSZ, &(struct winsize){.ws_col = 100, .ws_row = 40}));
    pid_t pid = start_script_on(pty, "on_pty",
                                "\"$0\" sh -c 'trap \"stty size\" WINCH; trap \"exit 9\" INT;"
                                "read x; echo $x; stty size; while :; do sleep 0.01; done'");
    while (settings_of(pty.slave).c_lflag & ICANON)
        poll(NULL, 0, 1);
    write_text(pty.master, "hi\r");
    CHECK_STR(await_on_screen(pty, "100\r\n"), "hi\r\nhi\r\n40 100\r\n");
    CHECK_OK(ioctl(pty.master, TIOCSWINSZ, &(struct winsize){.ws_col = 90, .ws_row = 30}));
    CHECK_STR(await_on_screen(pty, "\n"), "30 90\r\n");
    write_text(pty.master, "\3");
    await_on_screen(pty, "^C");
    CHECK_EQ(wait_for_child(pid), 9);
    check_settings(pty.slave, usual);
    CHECK(!(fcntl(pty.slave, F_GETFL) & O_NONBLOCK));
}

TEST(supervisor, prefixes_whole_lines)
{
    check_script("supervisor", "\"$0\" 'printf a; echo b >&2; printf c' 'echo d' | sort",
                 "[1] ab\n[1] c\n[2] d\n", 0);
}

TEST_ONCE(supervisor, restarts_with_longer_pauses_and_writes_to_a_file)
{
    const char *script = "d=$(mktemp -d) && cd \"$d\" && trap 'rm -r \"$d\"' EXIT\n"
                         "\"$0\" 'echo >>runs; test $(wc -l <runs) = 3' >log && cat log";
    check_script("supervisor", script,
                 "[1] failed with status 1; restarting in 0.1 s\n"
                 "[1] failed with status 1; restarting in 0.2 s\n",
                 0);
}

TEST_ONCE(supervisor, keeps_pace_with_its_reader_and_stops_when_that_goes)
{
    check_script("supervisor", "\"$0\" 'seq 100000' 'seq 100000' | grep -c '^\\[[12]\\] [0-9]*$'",
                 "200000\n", 0);
    check_script("supervisor", "\"$0\" yes 'sleep 40' 2>/dev/null | head -n 1", "[1] y\n", 0);
}

TEST_ONCE(supervisor, ctrl_c_stops_whole_groups)
{
    struct pty pty = open_pty();
    pid_t pid =
        start_script_on(pty, "supervisor",
                        "exec \"$0\" 'sleep 40 | (trap \"\" TERM; echo up $$; sleep 40) & wait'");
    const char *line = await_on_screen(pty, "\n");
    CHECK_CONTAINS(line, "[1] up ");
    pid_t group = (pid_t)strtol(line + strlen("[1] up "), NULL, 10);
    CHECK_GE(group, 2);
    write_text(pty.master, "\3");
    CHECK_OK(wait_for_child(pid));
    /* Orphans stay zombies where nothing reaps them, as in some containers. */
    char script[128];
    snprintf(script, sizeof script, "ps -A -o pgid= -o stat= | grep -c '^ *%ld  *[^Z ]'",
             (long)group);
    CHECK_STR(run_program(ARGV("sh", "-c", script)).output, "0\n");
}

TEST_ONCE(examples, leave_a_hang_up_ignored_under_nohup)
{
    /* A SIGHUP that was passed on would come before the SIGTERM. */
#define HANG_UP "'kill -HUP $PPID; kill $PPID; exec sleep 40' 0>/dev/null"
    check_script("time_limit", "nohup \"$0\" 40 sh -c " HANG_UP, "", 128 + SIGTERM);
    check_script("on_pty", "nohup \"$0\" sh -c " HANG_UP, "", 128 + SIGTERM);
    check_script("supervisor", "nohup \"$0\" 'kill -HUP $PPID; sleep 0.1; echo on' </dev/null",
                 "[1] on\n", 0);
}

TEST_ONCE(examples, take_their_children_along_on_sigquit)
{
#define QUIT                                                                                       \
    "'trap \"echo gone; exit 0\" QUIT TERM; ulimit -c 0; exec 2>&-; kill -QUIT $PPID; while :; "   \
    "do sleep 0.01; done' </dev/null"
    check_script("time_limit", "\"$0\" 40 sh -c " QUIT, "1: gone\n", 0);
    check_script("on_pty", "\"$0\" sh -c " QUIT, "gone\r\n", 0);
    check_script("supervisor", "\"$0\" " QUIT, "[1] gone\n", 0);
}

TEST_ONCE(time_limit, holds_whatever_becomes_of_its_output)
{
    struct program stalled =
        start_program(ARGV(example_path("time_limit"), "0.3", "sh", "-c", "echo $$; exec yes"));
    char line[32] = "";
    for (size_t at = 0;
         at < sizeof line - 1 && read(stalled.output, line + at, 1) == 1 && line[at] != '\n';)
        at++;
    /* On a crowded machine the limit can strike before the first line. */
    pid_t child = (pid_t)strtol(line + strlen("1: "), NULL, 10);
    char script[128];
    snprintf(script, sizeof script,
             "while ps -o stat= -p %ld | grep -q '^ *[^Z ]'; do sleep 0.05; done", (long)child);
    if (child)
        CHECK_EQ(run_program(ARGV("sh", "-c", script)).status, 0);
    close(stalled.output);
    CHECK_EQ(wait_for_child(stalled.pid), 128 + SIGTERM);

    if (access("/dev/full", W_OK) == 0) {
        struct program_result result = run_script("time_limit", "\"$0\" 40 echo a >/dev/full");
        CHECK_EQ(result.status, 125);
        CHECK_CONTAINS(result.output, "No space");
    }
}

TEST_ONCE(time_limit, stops_and_continues_with_its_program)
{
    /* SIGTSTP stops only a group that has a parent in its session, as the inner one here does. */
    struct pty pty = open_pty();
    pid_t pid = start_script_on(
        pty, "time_limit",
        "set -m; f=$(mktemp); \"$0\" 40 sh -c 'echo $$ >$0; kill -TSTP $PPID; read x; exit 7' $f\n"
        "until ps -o stat= -p $(cat $f) | grep -q T; do sleep 0.01; done; rm $f; echo both; fg");
    await_on_screen(pty, "both\r\n");
    write_text(pty.master, "\n");
    CHECK_EQ(wait_for_child(pid), 7);
}

TEST_ONCE(on_pty, takes_the_terminal_again_after_a_stop)
{
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    pid_t pid = start_script_on(pty, "on_pty", "exec \"$0\" sh -c 'echo up; read x'");
    await_on_screen(pty, "up\r\n");
    CHECK_OK(tcsetattr(pty.slave, TCSANOW, &usual));
    CHECK_OK(kill(pid, SIGCONT));
    while (settings_of(pty.slave).c_lflag & ICANON)
        poll(NULL, 0, 1);
    write_text(pty.master, "\r");
    await_on_screen(pty, "\n");
    CHECK_OK(wait_for_child(pid));
    check_settings(pty.slave, usual);
}

TEST_ONCE(examples, learn_the_status_though_started_with_sigchld_ignored)
{
    if (run_program(ARGV("env", "--ignore-signal=CHLD", "true")).status != 0)
        skip_test("this env can't ignore a signal");
#define IGNORING "env --ignore-signal=CHLD \"$0\" "
    check_script("time_limit", IGNORING "40 sh -c 'exit 3'", "", 3);
    check_script("on_pty", IGNORING "sh -c 'exit 3' </dev/null", "", 3);
    check_script("supervisor", IGNORING "'echo once'", "[1] once\n", 0);
}
