/* A tree in which each folder holds up to ten more. */
#include "watching.h"

#include "clocks.h"
#include "resident.h"
#include "workloads.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BRANCHES = 10,
    FILES_IN_A_FOLDER = 8,
    WRITTEN_FILES = 64,
    /* An idle run is this many times as long as others, so that polling would show. */
    IDLE_RUNS = 50,
};

uint64_t changes_heard;

static event_loop *loop;
static char top[PATH_MAX / 2];
static size_t folders_made, files_each;
static int written[WRITTEN_FILES];

static int write_folder_path(char *path, size_t folder)
{
    if (!folder)
        return sprintf(path, "%s/tree", top);
    int length = write_folder_path(path, (folder - 1) / BRANCHES);
    return length + sprintf(path + length, "/folder%zu", (folder - 1) % BRANCHES);
}

/* The path of a folder, or unless `file` is 0 of a file in it. It is valid until the next call. */
static const char *path_of(size_t folder, size_t file)
{
    static char path[PATH_MAX];
    int length = write_folder_path(path, folder);
    if (file)
        (void)sprintf(path + length, "/file%zu", file);
    return path;
}

static int make_file(size_t folder, size_t file)
{
    int fd = open(path_of(folder, file), O_WRONLY | O_CREAT, 0600);
    if (fd < 0)
        fail_system("open");
    return fd;
}

/* The written files are spread over the tree, the last one in its last folder. */
static size_t folder_of_written(size_t index)
{
    return (job.size - 1) * index / (WRITTEN_FILES - 1);
}

static void remove_tree(void)
{
    for (size_t i = 0; i < WRITTEN_FILES; i++)
        unlink(path_of(folder_of_written(i), files_each + 1 + i));
    while (folders_made--) {
        for (size_t file = 1; file <= files_each; file++)
            unlink(path_of(folders_made, file));
        rmdir(path_of(folders_made, 0));
    }
    rmdir(top);
}

static void make_tree(size_t files)
{
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(top, sizeof top, "%s/eddy-bench-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(top) || atexit(remove_tree))
        fail_system("mkdtemp");
    files_each = files;
    while (folders_made < job.size) {
        if (mkdir(path_of(folders_made++, 0), 0700) < 0)
            fail_system("mkdir");
        for (size_t file = 1; file <= files; file++)
            close(make_file(folders_made - 1, file));
    }
    for (size_t i = 0; i < WRITTEN_FILES; i++)
        written[i] = make_file(folder_of_written(i), files + 1 + i);
    loop = loop_open();
}

static void watch(void)
{
    char path[PATH_MAX];
    write_folder_path(path, 0);
    tree_watch(loop, path);
}

/* Also the check that the whole tree is watched: if not, the watchdog ends it. */
static uint64_t change_files(uint64_t wanted)
{
    uint64_t done = 0;
    for (; done < wanted; done += WRITTEN_FILES) {
        changes_heard = 0;
        for (size_t i = 0; i < WRITTEN_FILES; i++)
            if (pwrite(written[i], "x", 1, 0) != 1)
                fail_system("pwrite");
        while (changes_heard < WRITTEN_FILES)
            loop_wait(loop);
        check_count("changes", changes_heard, WRITTEN_FILES);
    }
    return done;
}

static double measure_start(void)
{
    int64_t start = process_cpu_time();
    watch();
    tree_unwatch(loop);
    return (double)(process_cpu_time() - start) / (double)job.size;
}

static void serve_starts(size_t files)
{
    make_tree(files);
    measure_start();
    serve_runs(measure_start);
    watch();
    change_files(1);
}

WORKLOAD(watch_start)
{
    serve_starts(0);
}

WORKLOAD(watch_start_files)
{
    serve_starts(FILES_IN_A_FOLDER);
}

static double measure_memory(void)
{
    int64_t before = resident_bytes();
    watch();
    double bytes = (double)(resident_bytes() - before) / (double)job.size;
    change_files(1);
    return bytes;
}

WORKLOAD(watch_memory)
{
    make_tree(0);
    /* What the first watch of all costs, such as a thread and its code, isn't the folders'. */
    char leaf[PATH_MAX];
    write_folder_path(leaf, job.size - 1);
    tree_watch(loop, leaf);
    tree_unwatch(loop);
    serve_runs(measure_memory);
}

WORKLOAD(watch_change)
{
    make_tree(0);
    watch();
    serve_cost(change_files);
}

static inline void end_idleness(struct timer *timer)
{
    (void)timer;
    loop_stop(loop);
}

TIMER_CALLBACK(on_idleness_end, end_idleness)

static double measure_idleness(void)
{
    static struct timer timer;
    timer_init(loop, &timer, on_idleness_end);
    loop_refresh_clock(loop);
    delay length = delay_once(job.duration * IDLE_RUNS);
    timer_start(loop, &timer, &length, on_idleness_end);
    int64_t start = process_cpu_time();
    loop_run(loop);
    return (double)(process_cpu_time() - start);
}

WORKLOAD(watch_idle)
{
    make_tree(0);
    watch();
    serve_runs(measure_idleness);
    change_files(1);
}
