#include "rig.h"

#include <signal.h>
#if ON_INOTIFY
#include <sys/inotify.h>
#endif

/* Reads the program's output up to the end of `text`, and returns all that it read. */
static const char *read_until(struct program program, const char *text)
{
    static char output[16384];
    size_t size = 0, length = strlen(text);
    while (size < length || memcmp(output + size - length, text, length) != 0) {
        if (size == sizeof output - 1 || read(program.output, output + size, 1) != 1)
            FAIL("\"%s\" didn't come, after \"%.*s\"", text, (int)size, output);
        size++;
    }
    output[size] = '\0';
    return output;
}

static void stop(struct program program)
{
    CHECK_OK(kill(program.pid, SIGTERM));
    CHECK_EQ(finish_program(program).status, 128 + SIGTERM);
}

static const char *example(const char *name)
{
    const char *path = build_path(text_of("examples/%s", name));
    if (access(path, X_OK) < 0)
        skip_test("the examples aren't built");
    return path;
}

WATCH_TEST(examples, watch_tree_prints_each_change)
{
    CHECK_EQ(run_program(ARGV(example("watch_tree"))).status, 2);
    make_folders("top");
    struct program program = start_program(ARGV(example("watch_tree"), "top"));
    CHECK_STR(read_until(program, "\n"), "watching top\n");
    make_folders("top/a/b");
    CHECK_STR(read_until(program, "b\n"), "created top/a\ncreated top/a/b\n");
    put_file("top/a/b/two\nlines\177\302\233", "text");
    read_until(program, "created top/a/b/two?lines?\?\n");
    CHECK_OK(rename("top/a", "gone"));
    read_until(program, "removed top/a\n");
    stop(program);
}

WATCH_TEST(examples, tail_follow_goes_through_rotation_and_truncation)
{
    put_file("log", "start\n");
    struct program program = start_program(ARGV(example("tail_follow"), "log"));
    CHECK_STR(read_until(program, "\n"), "start\n");
    append_to_file("log", "more\n");
    CHECK_STR(read_until(program, "\n"), "more\n");

    CHECK_OK(rename("log", "log.1"));
    put_file("log", "");
    append_to_file("log.1", "late\n");
    append_to_file("log", "rotated\n");
    CHECK_STR(read_until(program, "rotated\n"), "late\nrotated\n");

    put_file("log", "cut\n");
    CHECK_STR(read_until(program, "\n"), "cut\n");
    put_file("log", "cut, and longer than before\n");
    CHECK_STR(read_until(program, "\n"), "cut, and longer than before\n");
    CHECK_OK(unlink("log"));
    put_file("log", "anew\n");
    CHECK_STR(read_until(program, "\n"), "anew\n");
    stop(program);
}

WATCH_TEST_ONCE(examples, tail_follow_waits_for_a_long_file_and_refuses_a_folder)
{
    struct program program = start_program(ARGV(example("tail_follow"), "logs/log"));
    make_folders("logs");
    for (int i = 0; i < 20; i++)
        append_to_file("whole", text_of("%8000d\n", i));
    CHECK_OK(rename("whole", "logs/log"));
    for (int i = 0; i < 20; i++)
        CHECK_STR(read_until(program, "\n"), text_of("%8000d\n", i));
    stop(program);

    struct program_result result = run_program(ARGV(example("tail_follow"), "logs"));
    CHECK_EQ(result.status, 1);
    CHECK_CONTAINS(result.output, "logs");
}

WATCH_TEST_ONCE(examples, tail_follow_outlasts_a_log_that_it_cant_open)
{
    put_file("log", "start\n");
    struct program program = start_program(ARGV(example("tail_follow"), "log"));
    read_until(program, "start\n");
    CHECK_OK(rename("log", "log.1"));
    make_folders("log");
    read_until(program, "Is a directory\n");
    CHECK_OK(rmdir("log"));
    put_file("log", "anew\n");
    read_until(program, "anew\n");
    stop(program);
}

#if ON_INOTIFY
/* Makes `path` the log, and waits until somebody has opened it. */
static void rotate_in(const char *path)
{
    int events = close_after_test(inotify_init1(IN_CLOEXEC));
    CHECK(inotify_add_watch(events, path, IN_OPEN) >= 0);
    CHECK_OK(rename(path, "log"));
    struct inotify_event event;
    CHECK(read(events, &event, sizeof event) > 0);
}

WATCH_TEST_ONCE(examples, tail_follow_skips_no_log_while_its_reader_is_slow)
{
    for (int i = 0; i < 50; i++)
        append_to_file("first", text_of("%8000d\n", i));
    put_file("second", "second\n");
    put_file("third", "third\n");
    struct program program = start_program(ARGV(example("tail_follow"), "log"));
    rotate_in("first");
    rotate_in("second");
    rotate_in("third");
    for (int i = 0; i < 50; i++)
        CHECK_STR(read_until(program, "\n"), text_of("%8000d\n", i));
    CHECK_STR(read_until(program, "third\n"), "second\nthird\n");
    stop(program);
}

/* The limit is that of a new user namespace, and not the machine's. */
WATCH_TEST_ONCE(examples, watch_tree_names_the_kernels_limit_and_goes_on)
{
    static const char script[] = "echo 12 >/proc/sys/user/max_inotify_watches && exec \"$@\"";
    if (run_program(ARGV("unshare", "-Ur", "sh", "-c", script, "sh", "true")).status != 0)
        skip_test("this system gives no user namespace");
    const char *deep = "top/1/2/3/4/5/6/7/8/9/10/11/12";
    make_folders(deep);
    struct program program = start_program(
        ARGV("unshare", "-Ur", "sh", "-c", script, "sh", example("watch_tree"), "top"));
    CHECK_CONTAINS(read_until(program, "polling top\n"), "fs.inotify.max_user_watches");
    make_folders(text_of("%s/new", deep));
    read_until(program, "/12/new\n");
    stop(program);
}
#endif
