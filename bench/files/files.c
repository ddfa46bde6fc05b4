/* File operations, with a steady number in flight, in a folder under $TMPDIR. */
#include "files.h"

#include "../jobs/in_flight.h"
#include "workloads.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    SMALL_FILE = 4 * MIB,
    LARGE_FILE = 32 * MIB,
    STAT_FILES = 64,
    /* It is odd, so it visits every block of a file before it repeats one. */
    SCATTER = 2531,
};

static struct setting {
    void (*start)(size_t slot);
    size_t file_size, block_size, stride;
    bool is_cold;
} setting;

static event_loop *loop;
static int fd;
static char *buffers, names[STAT_FILES][8];
static uint64_t to_start, ended, turn;

static uint64_t next_offset(void)
{
    return turn++ * setting.stride * setting.block_size % setting.file_size;
}

static void read_block(size_t slot)
{
    start_read(slot, buffers + slot * setting.block_size, setting.block_size, next_offset());
}

static void write_block(size_t slot)
{
    start_write(slot, buffers + slot * setting.block_size, setting.block_size, next_offset());
}

static void stat_file(size_t slot)
{
    start_stat(slot, names[turn++ % STAT_FILES]);
}

static void copy_file(size_t slot)
{
    (void)unlink("copy");
    start_copy(slot, "data", "copy");
}

void operation_ended(size_t slot, uint64_t size)
{
    check_count("bytes", size, setting.block_size);
    ended++;
    if (to_start) {
        to_start--;
        setting.start(slot);
    }
}

static void drop_from_cache(void)
{
#ifdef POSIX_FADV_DONTNEED
    if (posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM) || posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED))
        fail("can't drop the file from the cache");
#endif
}

static void run_operations(uint64_t count)
{
    if (setting.is_cold)
        drop_from_cache();
    to_start = count - job.size;
    ended = 0;
    for (size_t slot = 0; slot < job.size; slot++)
        setting.start(slot);
    loop_run(loop);
    check_count("operations", ended, count);
}

static void make_files(void)
{
    static char page[4 * KIB] = "data";
    fd = open("data", O_RDWR | O_CREAT | O_EXCL, 0600);
    for (size_t done = 0; done < setting.file_size; done += sizeof page)
        if (write(fd, page, sizeof page) != sizeof page)
            fail_system("write");
    if (setting.is_cold && fsync(fd) < 0)
        fail_system("fsync");
    for (size_t i = 0; i < STAT_FILES; i++) {
        (void)snprintf(names[i], sizeof names[i], "%zu", i);
        if (setting.start == stat_file && close(creat(names[i], 0600)) < 0)
            fail_system("creat");
    }
}

static void serve_files(struct setting chosen, int64_t (*clock)(void))
{
    const char *parent = getenv("TMPDIR");
    char folder[] = "eddy-bench-XXXXXX";
    if (chdir(parent && *parent ? parent : "/var/tmp") < 0 || !mkdtemp(folder) || chdir(folder) < 0)
        skip("it can't make a folder under $TMPDIR");
    setting = chosen;
    make_files();
    buffers = allocate(job.size, setting.block_size + 1);
    loop = loop_open();
    files_set_up(loop, fd, job.size);
    serve_in_flight(run_operations, clock);

    for (size_t i = 0; i < STAT_FILES; i++)
        (void)unlink(names[i]);
    (void)unlink("copy");
    if (unlink("data") < 0 || chdir("..") < 0 || rmdir(folder) < 0)
        fail_system("can't remove the files");
}

WORKLOAD(file_read)
{
    serve_files((struct setting){read_block, MIB, 4 * KIB, SCATTER, false}, wall_time);
}

WORKLOAD(file_read_cpu)
{
    serve_files((struct setting){read_block, MIB, 4 * KIB, SCATTER, false}, process_cpu_time);
}

WORKLOAD(file_read_large)
{
    serve_files((struct setting){read_block, LARGE_FILE, MIB, 1, false}, wall_time);
}

WORKLOAD(file_read_cold)
{
#ifndef POSIX_FADV_DONTNEED
    skip("this system can't drop a file from the cache");
#endif
    serve_files((struct setting){read_block, LARGE_FILE, 4 * KIB, SCATTER, true}, wall_time);
}

WORKLOAD(file_stat)
{
    serve_files((struct setting){.start = stat_file}, wall_time);
}

WORKLOAD(file_write)
{
    serve_files((struct setting){write_block, MIB, 128, 1, false}, wall_time);
}

WORKLOAD(file_write_scattered)
{
    serve_files((struct setting){write_block, MIB, 128, SCATTER, false}, wall_time);
}

WORKLOAD(file_copy)
{
    job.size = 1;
    serve_files((struct setting){.start = copy_file, .file_size = SMALL_FILE}, wall_time);
}
