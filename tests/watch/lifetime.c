/* Starting, closing, freeing, forking and inspecting watches. */
#include "rig.h"

#include <limits.h>
#include <stdlib.h>

static unsigned changes, readies;
static char last_path[64];

static void count_change(eddy_watch *watch, const eddy_change *change, void *arg)
{
    changes++;
    snprintf(last_path, sizeof last_path, "%s", change->path);
}

static void count_ready(eddy_watch *watch, void *arg)
{
    readies++;
}

static const eddy_watch_handlers counting = {
    .size = sizeof counting, .ready = count_ready, .change = count_change};

static void check_refused(const eddy_watch *watch, int error, const char *words)
{
    CHECK_EQ(errno, error);
    CHECK(!watch);
    CHECK_CONTAINS(eddy_last_error(), words);
}

WATCH_TEST_ONCE(calls, refuse_bad_arguments)
{
    check_refused(eddy_watch_path(NULL, "a", NULL, NULL, NULL), EINVAL, "loop");
    check_refused(eddy_watch_path(eddy_loop_new("none"), "a", NULL, NULL, NULL), ENOENT, "none");
    check_refused(eddy_watch_path(loop, NULL, NULL, NULL, NULL), EINVAL, "NULL");
    check_refused(eddy_watch_path(loop, "", NULL, NULL, NULL), EINVAL, "empty");
    char path[PATH_MAX + 1] = {0};
    memset(path, 'a', PATH_MAX);
    check_refused(eddy_watch_path(loop, path, NULL, NULL, NULL), ENAMETOOLONG, "bytes");
    eddy_watch_handlers handlers = {0};
    check_refused(eddy_watch_path(loop, "a", NULL, &handlers, NULL), EINVAL, "eddy_watch_handlers");
    eddy_watch_options options = {.size = sizeof options, .poll_interval = -1};
    check_refused(eddy_watch_path(loop, "a", &options, NULL, NULL), EINVAL, "interval");
    options = (eddy_watch_options){.size = sizeof options, .ignore = ARGV("src/*.o")};
    check_refused(eddy_watch_path(loop, "a", &options, NULL, NULL), EINVAL, "slash");
    options = (eddy_watch_options){.size = sizeof options, .reserved[4] = true};
    check_refused(eddy_watch_path(loop, "a", &options, NULL, NULL), EINVAL, "doesn't know");

    eddy_watch_close(NULL);
    eddy_watch_reference(NULL, false);
    CHECK(!eddy_watch_is_polling(NULL) && !eddy_watch_loop(NULL));
    CHECK_STR(dump_of(loop), "");
}

WATCH_TEST(calls, start_quietly_and_keep_their_path_after_chdir)
{
    make_folders("top/inner");
    eddy_watch *watch = eddy_watch_path(loop, "top//", NULL, &counting, NULL);
    CHECK(eddy_watch_loop(watch) == loop && !readies);
    CHECK_OK(chdir("top/inner"));
    RUN_UNTIL(loop, readies);
    CHECK_EQ(changes, 0);
    make_folders("../new");
    RUN_UNTIL(loop, changes);
    CHECK_STR(last_path, "top/new");
}

WATCH_TEST_ONCE(calls, take_a_shorter_table)
{
    eddy_watch_handlers handlers = counting;
    handlers.size = offsetof(eddy_watch_handlers, change);
    CHECK(eddy_watch_path(loop, "file", NULL, &handlers, NULL));
    RUN_UNTIL(loop, readies);
    put_file("file", "text");
    settle(loop);
    CHECK_EQ(changes, 0);
}

WATCH_TEST_ONCE(calls, poll_at_the_interval_given)
{
    eddy_watch_options options = {
        .size = sizeof options, .poll = true, .poll_interval = EDDY_SEC(60)};
    CHECK(eddy_watch_path(loop, "file", &options, &counting, NULL));
    RUN_UNTIL(loop, readies);
    put_file("file", "text");
    RUN_UNTIL(loop, changes);
    CHECK_EQ(eddy_now(loop), EDDY_SEC(60));
}

static void make_many(int count)
{
    for (int i = 0; i < count; i++)
        make_folders(text_of("top/%d/%d", i % 20, i));
}

WATCH_TEST_ONCE(big_trees, are_told_of_in_steps)
{
    make_many(600);
    struct mirror *mirror = start_mirror(loop, "top", (eddy_watch_options){.recursive = true});
    while (!mirror->readies) {
        unsigned before = mirror->changes;
        tick(loop);
        CHECK_LE(mirror->changes - before, 512);
    }
    CHECK_EQ(mirror->changes, 621);
    CHECK_MIRROR(mirror);
    eddy_watch_close(mirror->watch);
    RUN_UNTIL(loop, mirror->closes);
    CHECK_LE(live_blocks(), 40);
}

WATCH_TEST(idleness, costs_nothing)
{
    make_folders("busy/top/inner");
    struct mirror *mirror = watch_tree(loop, "busy/top/inner");
    CHECK_OK(eddy_enable_counters(loop, true));
    /* Neither time nor what goes on further up is of any concern. */
    put_file("busy/other", "text");
    put_file("other", "text");
    settle(loop);
    eddy_counters counters = counters_of(loop);
    CHECK_EQ(counters.timers, 1);
    CHECK_EQ(counters.handlers + counters.readers, 0);
    CHECK_EQ(mirror->changes, 1);
}

static void close_own_watch(struct mirror *mirror)
{
    eddy_watch_close(mirror->watch);
    eddy_watch_close(mirror->watch);
    CHECK(!mirror->closes);
}

SCENARIO(closing, silences_a_watch_at_once)
{
    make_folders("top");
    struct mirror *mirror = watch_tree(loop, "top");
    mirror->on_change = close_own_watch;
    make_folders("top/a/b/c");
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(mirror->changes, 2);
    CHECK_EQ(mirror->closes, 1);
    CHECK_STR(dump_of(loop), "");
}

WATCH_TEST(closing, works_at_any_moment)
{
    make_many(20);
    for (int ticks = 0; ticks < 6; ticks++) {
        struct mirror *mirror = start_mirror(loop, "top", (eddy_watch_options){.recursive = true});
        for (int i = 0; i < ticks && !mirror->readies; i++)
            tick(loop);
        put_file("top/file", "text");
        tick_now(loop);
        unsigned heard = mirror->changes + mirror->readies;
        eddy_watch_close(mirror->watch);
        CHECK_OK(eddy_run(loop));
        CHECK_EQ(mirror->closes, 1);
        CHECK_EQ(mirror->changes + mirror->readies, heard);
    }
}

static void watch_again(eddy_watch *watch, void *arg)
{
    check_refused(eddy_watch_path(eddy_watch_loop(watch), "top", NULL, NULL, NULL), ECANCELED,
                  "being freed");
    ++*(int *)arg;
}

WATCH_TEST(freeing, closes_every_watch)
{
    make_many(20);
    eddy_loop *other = eddy_loop_new(NULL);
    CHECK_OK(eddy_use_virtual_clock(other));
    struct mirror *idle = watch_tree(other, "top"), *closing = watch_tree(other, "top");
    eddy_watch_close(closing->watch);
    tick_now(other);
    struct mirror *starting = start_mirror(other, "top", (eddy_watch_options){.recursive = true});
    int refusals = 0;
    eddy_watch_handlers handlers = {.size = sizeof handlers, .close = watch_again};
    CHECK(eddy_watch_path(other, "top", NULL, &handlers, &refusals));
    CHECK_OK(eddy_loop_free(other));
    CHECK(idle->closes && closing->closes && starting->closes && refusals == 1);
    CHECK_EQ(starting->changes + starting->readies, 0);
}

WATCH_TEST(references, decide_whether_the_loop_runs_on)
{
    struct mirror *mirror = watch_path(loop, "odd\nname");
    CHECK(tick_now(loop));
    CHECK_CONTAINS(dump_of(loop), "(odd?name), waiting for events: ");
    eddy_watch_reference(mirror->watch, false);
    eddy_watch_reference(mirror->watch, false);
    CHECK_OK(eddy_run(loop));
    put_file("odd\nname", "text");
    CHECK_CHANGES(mirror, "+odd\nname");
    eddy_watch_reference(mirror->watch, true);
    CHECK(tick_now(loop));
}

static void note_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    if (stall->fn == (eddy_any_fn)count_change)
        snprintf(arg, 64, "%s", stall->kind);
}

WATCH_TEST_ONCE(stalls, name_the_handler)
{
    CHECK(eddy_watch_path(loop, "file", NULL, &counting, NULL));
    RUN_UNTIL(loop, readies);
    char kind[64] = "";
    CHECK_OK(eddy_report_stalls(loop, 1, note_stall, kind));
    make_folders("file");
    RUN_UNTIL(loop, changes);
    CHECK_OK(eddy_report_stalls(loop, 0, NULL, NULL));
    CHECK_STR(kind, "watch change");
}

static void require_threads_after_fork(const eddy_loop *loop)
{
    require_fork(loop);
    if (SANITIZE_THREAD)
        skip_test("ThreadSanitizer allows no new thread after a fork");
}

WATCH_TEST(forks, leave_the_parent_its_events)
{
    require_threads_after_fork(loop);
    make_folders("top/inner");
    struct mirror *mirror = watch_tree(loop, "top");
    put_file("top/before", "text");
    for (int uses_loop = 0; uses_loop < 2; uses_loop++) {
        pid_t child = fork_child();
        if (!child) {
            if (uses_loop) {
                CHECK_CHANGES(mirror, "?");
                put_file("top/inner/child", "text");
                CHECK_CHANGES(mirror, "+top/inner/child");
            }
            CHECK_OK(eddy_loop_free(loop));
            CHECK_EQ(mirror->closes, 1);
            CHECK_EQ(live_blocks(), 0);
            _exit(0);
        }
        CHECK_OK(wait_for_child(child));
    }
    CHECK_CHANGES(mirror, "+top/before +top/inner/child");
    put_file("top/inner/after", "text");
    CHECK_CHANGES(mirror, "+top/inner/after");
}

WATCH_TEST(forks, may_come_during_a_scan)
{
    require_threads_after_fork(loop);
    if (SANITIZE_ADDRESS)
        skip_test("AddressSanitizer's allocator may be locked in the child");
    make_many(20);
    struct mirror *mirror = start_mirror(loop, "top", (eddy_watch_options){.recursive = true});
    pid_t child = fork_child();
    CHECK_MIRROR(mirror);
    CHECK_EQ(mirror->readies, 1);
    if (!child)
        _exit(eddy_loop_free(loop) || mirror->closes != 1);
    CHECK_OK(wait_for_child(child));
}

static pid_t forked = -1;

static void fork_once(struct mirror *mirror)
{
    mirror->on_change = NULL;
    forked = fork_child();
}

WATCH_TEST(forks, may_come_from_a_handler)
{
    require_threads_after_fork(loop);
    make_folders("top");
    struct mirror *mirror = watch_tree(loop, "top");
    mirror->on_change = fork_once;
    make_folders("top/a/b");
    settle(loop);
    CHECK_CHANGES(mirror, forked ? "+top/a/ +top/a/b/" : "+top/a/ ?");
    if (!forked)
        _exit(eddy_loop_free(loop));
    CHECK_OK(wait_for_child(forked));
}
