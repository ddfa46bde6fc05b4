/* Failed allocations and system calls, limits, and file systems without events. */
#include "rig.h"

#include "support/real_call.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/vfs.h>

static _Thread_local bool is_loops_thread;
static atomic_int fault, countdown, instance_fault;
static atomic_bool is_counting, has_no_watches, is_remote, is_locked, is_barred;
static atomic_int calls_on_loop;

/* Spoils only the calls of the pool's threads. */
static bool is_spoiled(void)
{
    calls_on_loop += is_loops_thread && is_counting;
    if (is_loops_thread || !fault || countdown-- != 0)
        return false;
    errno = fault;
    return true;
}

static bool is_refused(const char *path)
{
    if (is_loops_thread || !is_locked || !strstr(path, "/locked"))
        return false;
    errno = EACCES;
    return true;
}

/* As when that folder can't be passed through either. */
static bool is_out_of_reach(const char *path)
{
    return is_barred && strstr(path, "/locked/") && is_refused(path);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    unsigned mode = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    return is_spoiled() || is_refused(path) ? -1 : REAL(open)(path, flags, mode);
}

int lstat(const char *path, struct stat *status)
{
    return is_spoiled() || is_out_of_reach(path) ? -1 : REAL(lstat)(path, status);
}

int fstatat(int folder, const char *path, struct stat *status, int flags)
{
    return is_spoiled() || is_out_of_reach(path) ? -1 : REAL(fstatat)(folder, path, status, flags);
}

ssize_t readlink(const char *path, char *target, size_t size)
{
    return is_spoiled() ? -1 : REAL(readlink)(path, target, size);
}

DIR *fdopendir(int fd)
{
    return is_spoiled() ? NULL : REAL(fdopendir)(fd);
}

struct dirent *readdir(DIR *listing)
{
    return is_spoiled() ? NULL : REAL(readdir)(listing);
}

int statfs(const char *path, struct statfs *status)
{
    int result = is_spoiled() ? -1 : REAL(statfs)(path, status);
    if (is_remote)
        status->f_type = 0x6969;
    return result;
}

int inotify_add_watch(int fd, const char *path, uint32_t mask)
{
    if (has_no_watches || is_remote) {
        errno = ENOSPC;
        return -1;
    }
    return is_spoiled() || is_refused(path) ? -1 : REAL(inotify_add_watch)(fd, path, mask);
}

int inotify_init1(int flags)
{
    errno = instance_fault;
    return errno ? -1 : REAL(inotify_init1)(flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* A whole life, through a link. One failure somewhere in it must lose nothing. */
static void live_through_a_fault(eddy_loop *loop)
{
    make_folders("real/old");
    put_file("real/old/file", "one");
    CHECK(symlink("real", "top") == 0 || errno == EEXIST);
    struct mirror *mirror = start_mirror(loop, "top", (eddy_watch_options){.recursive = true});
    if (!mirror) {
        CHECK_EQ(errno, ENOMEM);
        CHECK_CONTAINS(eddy_last_error(), "\"top\"");
        return;
    }
    mirror->is_lenient = true;
    CHECK_MIRROR(mirror);
    CHECK_OK(rename("real/old", "real/new"));
    CHECK_MIRROR(mirror);
    put_file("real/new/file", "two");
    CHECK_MIRROR(mirror);
    remove_tree("real");
    CHECK_MIRROR(mirror);
    CHECK_EQ(mirror->readies, 1);
    CHECK(!eddy_watch_is_polling(mirror->watch));
    if (fault && mirror->errors)
        CHECK_EQ(mirror->error, -fault);
    eddy_watch_close(mirror->watch);
    RUN_UNTIL(loop, mirror->closes);
}

WATCH_TEST_ONCE(faults, any_allocation_may_fail)
{
    size_t successes = 0;
    do {
        fail_one_allocation(successes++);
        live_through_a_fault(loop);
    } while (stop_failing_allocations());
    CHECK_GE(successes, 40);
}

WATCH_TEST_ONCE(faults, any_system_call_may_fail)
{
    is_loops_thread = true;
    int successes = 0;
    do {
        countdown = successes++;
        fault = successes % 2 ? EIO : ENOMEM;
        live_through_a_fault(loop);
    } while (countdown < 0);
    fault = 0;
    CHECK_GE(successes, 40);
}

WATCH_TEST(faults, a_time_without_memory_ends_in_looking_again)
{
    make_folders("top");
    struct mirror *mirror = watch_tree(loop, "top");
    mirror->is_lenient = true;
    /* A loop's first sleep needs memory, and quick jobs may have spared it one so far. */
    eddy_count_pending(loop, EDDY_PENDING_JOB, 1);
    CHECK_GE(eddy_tick(loop, EDDY_MS(1)), 0);
    eddy_count_pending(loop, EDDY_PENDING_JOB, -1);
    fail_all_allocations(0);
    make_folders("top/new");
    settle(loop);
    CHECK(stop_failing_allocations());
    CHECK_CHANGES(mirror, "+top/new/ ?");
    CHECK_LE(mirror->errors, 1);
    CHECK(!eddy_watch_is_polling(mirror->watch));
}

static void count_change(eddy_watch *watch, const eddy_change *change, void *count)
{
    ++*(int *)count;
}

WATCH_TEST_ONCE(disk, is_never_read_on_the_loops_thread)
{
    make_folders("top/a/b");
    is_loops_thread = true;
    is_counting = true;
    int changes = 0;
    eddy_watch_options options = {.size = sizeof options, .recursive = true};
    eddy_watch_handlers handlers = {.size = sizeof handlers, .change = count_change};
    eddy_watch *watch = eddy_watch_path(loop, "top", &options, &handlers, &changes);
    settle(loop);
    CHECK_OK(rename("top/a", "top/c"));
    RUN_UNTIL(loop, changes == 4);
    eddy_watch_close(watch);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(calls_on_loop, 0);
}

WATCH_TEST_ONCE(limits, an_unreadable_folder_is_named_and_followed_later)
{
    is_loops_thread = true;
    is_locked = true;
    make_folders("top/locked");
    struct mirror *mirror = watch_tree(loop, "top");
    CHECK_EQ(mirror->error, -EACCES);
    CHECK_CONTAINS(mirror->message, "\"top/locked\"");
    CHECK_EQ(eddy_watch_is_polling(mirror->watch), !ON_INOTIFY);
    put_file("top/locked/file", "text");
    settle(loop);
    is_locked = false;
    CHECK_OK(chmod("top/locked", 0700));
    CHECK_CHANGES(mirror, "~top/locked/ +top/locked/file");
    CHECK_EQ(mirror->errors, 1);
}

WATCH_TEST_ONCE(limits, a_change_is_not_lost_while_a_folder_above_is_shut)
{
    is_loops_thread = true;
    make_folders("locked/middle/top");
    put_file("locked/middle/log", "old");
    struct mirror *tree = watch_tree(loop, "locked/middle/top");
    struct mirror *file = watch_path(loop, "locked/middle/log");
    is_locked = is_barred = true;
    put_file("locked/middle/top/new", "text");
    append_to_file("locked/middle/log", "more");
    settle(loop);
    is_locked = is_barred = false;
    CHECK_MIRROR(tree);
    CHECK_MIRROR(file);
    CHECK(tree->error == -EACCES && tree->errors == 1);
    CHECK(!eddy_watch_is_polling(tree->watch) && !eddy_watch_is_polling(file->watch));
}

static void limit_descriptors(rlim_t count)
{
    if (UNDER_VALGRIND)
        skip_test("valgrind only imitates the limit on descriptors");
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = count;
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
}

WATCH_TEST_ONCE(limits, no_descriptor_for_the_queue_is_named)
{
    limit_descriptors(0);
    CHECK(!start_mirror(loop, "top", (eddy_watch_options){0}));
    CHECK_EQ(errno, EMFILE);
    limit_descriptors(256);
    CHECK_CONTAINS(eddy_last_error(), "RLIMIT_NOFILE");
}

#if ON_INOTIFY
WATCH_TEST_ONCE(limits, no_instance_is_named)
{
    instance_fault = EMFILE;
    CHECK(!start_mirror(loop, "top", (eddy_watch_options){0}));
    CHECK_EQ(errno, EMFILE);
    CHECK_CONTAINS(eddy_last_error(), "fs.inotify.max_user_instances");
    CHECK(start_mirror(loop, "top", (eddy_watch_options){.poll = true}));
}

WATCH_TEST(limits, folders_past_the_limit_are_named_and_polled)
{
    make_folders("top");
    struct mirror *mirror = watch_tree(loop, "top");
    has_no_watches = true;
    make_folders("top/a/b");
    CHECK_CHANGES(mirror, "+top/a/ +top/a/b/");
    CHECK_EQ(mirror->error, -ENOSPC);
    CHECK_CONTAINS(mirror->message, "fs.inotify.max_user_watches");
    CHECK_CONTAINS(mirror->message, "\"top/a\"");
    CHECK_CONTAINS(dump_of(loop), "(top), polling: ");
    put_file("top/a/b/file", "text");
    CHECK_MIRROR(mirror);
    CHECK_EQ(mirror->errors, 1);
    has_no_watches = false;
    settle(loop);
    CHECK(!eddy_watch_is_polling(mirror->watch));
    put_file("top/a/b/file", "more");
    CHECK_MIRROR(mirror);
}

WATCH_TEST_ONCE(polling, is_chosen_for_a_network_file_system)
{
    is_remote = true;
    struct mirror *tree = watch_tree(loop, "top"), *file = watch_path(loop, "top/a/file");
    make_folders("top/a");
    for (int i = 0; i < 2; i++) {
        put_file("top/a/file", i ? "two" : "one");
        CHECK_MIRROR(tree);
        CHECK_MIRROR(file);
    }
    CHECK(eddy_watch_is_polling(tree->watch) && eddy_watch_is_polling(file->watch));
    CHECK_EQ(tree->errors + file->errors, 0);
}

WATCH_TEST_ONCE(polling, is_chosen_for_proc)
{
    eddy_watch *watch = eddy_watch_path(loop, "/proc/self/task", NULL, NULL, NULL);
    settle(loop);
    CHECK(eddy_watch_is_polling(watch));
}
#else
WATCH_TEST_ONCE(limits, files_past_the_limit_are_named_and_polled)
{
    make_folders("top");
    for (int i = 0; i < 100; i++)
        put_file(text_of("top/%d", i), "one");
    limit_descriptors(80);
    struct mirror *mirror = watch_tree(loop, "top");
    CHECK_EQ(mirror->errors, 1);
    CHECK_EQ(mirror->error, -EMFILE);
    CHECK_CONTAINS(mirror->message, "RLIMIT_NOFILE");
    for (int i = 0; i < 10; i++)
        close_after_test(open(".", O_RDONLY));
    for (int i = 0; i < 100; i++)
        put_file(text_of("top/%d", i), "two");
    CHECK_MIRROR(mirror);
}
#endif

static void await_byte(void *fd)
{
    await_fd(*(int *)fd, POLLIN);
}

/* The kernel joins equal events in a row, so two files take turns. The loop keeps its queue short.
 */
static void cause_events(eddy_loop *loop, const int files[2], int count)
{
    for (int i = 0; i < count; i++) {
        CHECK_EQ(pwrite(files[i % 2], "x", 1, 0), 1);
        if (i % 256 == 255)
            tick_now(loop);
    }
}

WATCH_TEST_ONCE(excess, events_that_wait_for_a_busy_pool_are_bounded)
{
    if (!ON_INOTIFY)
        skip_test("kqueue merges a file's events, so these few files never reach the limit");
    make_folders("top");
    const int files[] = {close_after_test(open("top/a", O_WRONLY | O_CREAT, 0666)),
                         close_after_test(open("top/b", O_WRONLY | O_CREAT, 0666))};
    CHECK_OK(eddy_set_job_threads(loop, 1));
    struct mirror *mirror = watch_tree(loop, "top");
    struct pipe_ends gate = open_pipe();
    CHECK(eddy_add_job(loop, await_byte, NULL, &gate.reader));
    cause_events(loop, files, 65536 + 1024);
    forget_peak();
    cause_events(loop, files, 65536);
    CHECK_LE(peak_growth(), 4096);
    write_text(gate.writer, "x");
    CHECK_MIRROR(mirror);
    CHECK_EQ(mirror->gaps, 1);
}
