/* Streams on files, and sending files, while the disk is slow. */
#include "disk_calls.h"
#include "rig.h"

#include <eddy/filter.h>

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
    MIB = 1024 * 1024,
    SIZE = 3 * MIB + 5,
};

struct watched {
    size_t received;
    int error, drains, closes;
    /* If it is set, the file must be whole when `close` comes. */
    const char *path;
};

static bool holds_pattern(const char *path, size_t wanted)
{
    size_t size;
    const char *data = contents_of(path, &size);
    return data && size == wanted && memcmp(data, pattern(), size) == 0;
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    struct watched *watched = arg;
    CHECK_OK(memcmp(data, pattern() + watched->received, size));
    watched->received += size;
}

static void on_drain(eddy_stream *stream, void *arg)
{
    ((struct watched *)arg)->drains++;
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    ((struct watched *)arg)->error = error;
}

static void on_close(eddy_stream *stream, void *arg)
{
    struct watched *watched = arg;
    watched->closes++;
    CHECK(!watched->path || holds_pattern(watched->path, SIZE));
}

static const eddy_stream_handlers handlers = {.size = sizeof handlers,
                                              .data = on_data,
                                              .drain = on_drain,
                                              .error = on_error,
                                              .close = on_close};

static const eddy_filter_ops plain_filter = {.size = sizeof plain_filter};

static eddy_stream *open_stream(eddy_loop *loop, int fd, unsigned directions, struct watched *arg)
{
    eddy_stream *stream = eddy_stream_open(loop, fd, directions, arg ? &handlers : NULL, arg);
    CHECK(stream);
    return stream;
}

/* The test's own descriptor, which shares its position with the stream's. */
static int open_shared(const char *path, int flags)
{
    return close_after_test(open(path, flags | O_CLOEXEC, 0600));
}

static eddy_stream *borrow(eddy_loop *loop, int fd, unsigned directions, struct watched *arg)
{
    return open_stream(loop, fd, directions | EDDY_STREAM_BORROW, arg);
}

static void set_up(void)
{
    enter_scratch_folder();
    put_bytes("source", pattern(), SIZE);
    if (fcntl(open_shared("source", O_RDONLY), F_GET_SEALS) >= 0) {
        leave_scratch_folder();
        skip_test("the build folder has no disk");
    }
}

THREADED_TEST(file_streams, a_cold_file_is_piped_to_another_without_waiting)
{
    set_up();
    struct watched in = {0}, out = {.path = "target"};
    seem_cold();
    forbid_waiting(true);
    CHECK_OK(eddy_stream_pipe(
        borrow(loop, open_shared("source", O_RDONLY), EDDY_STREAM_READ, &in),
        borrow(loop, open_shared("target", O_WRONLY | O_CREAT), EDDY_STREAM_WRITE, &out), 0));
    CHECK_OK(eddy_run(loop));
    CHECK(in.received == SIZE && !in.error && !out.error && out.closes == 1);
    leave_scratch_folder();
}

THREADED_TEST(file_streams, a_slow_disk_holds_back_drain_and_close_but_not_the_loop)
{
    set_up();
    struct watched out = {.path = "target"};
    eddy_stream *stream =
        borrow(loop, open_shared("target", O_WRONLY | O_CREAT), EDDY_STREAM_WRITE, &out);
    forbid_waiting(true);
    hold_disk(true);
    CHECK_EQ(eddy_stream_write(stream, pattern(), MIB / 2), EDDY_STREAM_FULL);
    CHECK_NO_SPIN(loop);
    CHECK(!out.drains && eddy_stream_queued(stream) == MIB / 2);
    hold_disk(false);
    RUN_UNTIL(loop, out.drains);
    CHECK(holds_pattern("target", MIB / 2));

    hold_disk(true);
    CHECK_GE(eddy_stream_write(stream, pattern() + MIB / 2, SIZE - MIB / 2), 0);
    eddy_stream_close(stream);
    CHECK_NO_SPIN(loop);
    CHECK(!out.closes);
    hold_disk(false);
    CHECK_OK(eddy_run(loop));
    CHECK(out.closes == 1 && !out.error);
    leave_scratch_folder();
}

THREADED_TEST_ONCE(file_streams, no_way_of_closing_loses_output)
{
    set_up();
    for (unsigned way = 0; way < 24; way++) {
        bool is_filtered = way & 1, is_started = way & 2, sends_file = way & 4;
        eddy_loop *loop = eddy_loop_new(NULL);
        struct watched out = {0};
        eddy_stream *stream = open_stream(loop, open("target", O_WRONLY | O_CREAT | O_TRUNC, 0600),
                                          EDDY_STREAM_WRITE, &out);
        if (is_filtered)
            CHECK(eddy_stream_push_filter(stream, &plain_filter, NULL));
        if (is_filtered)
            tick_now(loop);
        seem_cold();
        if (sends_file)
            CHECK_GE(eddy_stream_send_file(stream, open_shared("source", O_RDONLY), 0, SIZE), 0);
        else
            CHECK_GE(eddy_stream_write(stream, pattern(), SIZE), 0);
        if (is_started)
            tick_now(loop);
        if (way >= 8)
            (way < 16 ? eddy_stream_close : eddy_stream_end)(stream);
        if (way >= 8)
            CHECK_OK(eddy_run(loop));
        CHECK_OK(eddy_loop_free(loop));
        if (out.closes != 1 || out.error || !holds_pattern("target", SIZE))
            FAIL("way %u lost output, with the error %d", way, out.error);
    }
    leave_scratch_folder();
}

static void *release_disk_later(void *arg)
{
    work_for(EDDY_MS(10));
    hold_disk(false);
    return NULL;
}

TEST_ONCE(file_streams, exit_waits_for_what_the_last_tick_sent)
{
    set_up();
    pid_t child = fork_child();
    if (!child) {
        static eddy_loop *loop;
        loop = eddy_loop_new(NULL);
        hold_disk(true);
        int fd = open("target", O_WRONLY | O_CREAT, 0600);
        CHECK_OK(eddy_stream_write(open_stream(loop, fd, EDDY_STREAM_WRITE, NULL), pattern(), 100));
        tick_now(loop);
        CHECK_OK(pthread_detach(start_thread(release_disk_later, NULL)));
        exit(0);
    }
    CHECK_EQ(wait_for_child(child), 0);
    CHECK(holds_pattern("target", 100));
    leave_scratch_folder();
}

THREADED_TEST_ONCE(file_streams, streams_on_one_file_share_its_position_and_keep_their_order)
{
    eddy_loop *loop = begin();
    int fd = open_shared("log", O_WRONLY | O_CREAT);
    write_text(fd, "<");
    eddy_stream *streams[] = {
        borrow(loop, fd, EDDY_STREAM_WRITE, NULL),
        borrow(loop, fd, EDDY_STREAM_WRITE, NULL),
    };
    for (int i = 0; i < 10; i++) {
        CHECK_OK(eddy_stream_printf(streams[i % 2], "%d", i));
        tick_now(loop);
    }
    CHECK_OK(eddy_run(loop));
    write_text(fd, ">");
    eddy_stream *appender =
        borrow(loop, open_shared("log", O_WRONLY | O_APPEND), EDDY_STREAM_WRITE, NULL);
    CHECK_OK(eddy_stream_printf(appender, "end"));
    CHECK_OK(eddy_run(loop));
    CHECK_STR(contents_of("log", NULL), "<0123456789>end");
    finish(loop);
}

THREADED_TEST(file_streams, input_that_was_not_delivered_stays_in_the_file)
{
    set_up();
    seem_cold();
    int fd = open_shared("source", O_RDONLY);
    struct watched in = {0};
    eddy_stream *stream = borrow(loop, fd, EDDY_STREAM_READ, &in);
    void (*const ways[])(eddy_stream *) = {eddy_stream_pause, eddy_stream_close};
    for (size_t i = 0; i < 2; i++) {
        size_t before = in.received;
        eddy_stream_resume(stream);
        RUN_UNTIL(loop, in.received > before);
        hold_disk(true);
        tick_now(loop);
        tick_now(loop);
        await_held_calls(1);
        ways[i](stream);
        hold_disk(false);
        CHECK_OK(eddy_run(loop));
        CHECK_EQ(lseek(fd, 0, SEEK_CUR), in.received);
    }
    size_t before = in.received;
    borrow(loop, fd, EDDY_STREAM_READ, &in);
    tick_now(loop);
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(in.received, before);
    CHECK_EQ(lseek(fd, 0, SEEK_CUR), before);
    leave_scratch_folder();
}

THREADED_TEST_ONCE(file_streams, a_failed_write_is_reported_and_leaves_no_gap)
{
    set_up();
    for (int way = 0; way < 3; way++) {
        eddy_loop *loop = eddy_loop_new(NULL);
        struct watched out = {0};
        int fd = open_shared("target", O_WRONLY | O_CREAT | O_TRUNC);
        eddy_stream *stream = borrow(loop, fd, EDDY_STREAM_WRITE, way < 2 ? &out : NULL);
        spoil_disk_call(ENOSPC, 1);
        CHECK_GE(eddy_stream_write(stream, pattern(), MIB), 0);
        if (way == 1)
            eddy_stream_close(stream);
        if (way < 2)
            CHECK_OK(eddy_run(loop));
        int freed = eddy_loop_free(loop);
        CHECK_EQ(way < 2 ? out.error : freed, -ENOSPC);
        CHECK(stop_spoiling() && holds_pattern("target", MIB / 4));
    }
    leave_scratch_folder();
}

THREADED_TEST_ONCE(file_streams, a_pipe_of_files_survives_short_calls_and_reports_failures)
{
    set_up();
    seem_cold();
    CHECK_OK(truncate("source", MIB / 2));
    const int faults[] = {SHORT_TRANSFER, EINTR, EIO, ENOMEM};
    for (const int *fault = faults; fault < faults + 4; fault++) {
        bool spoiled = true;
        for (size_t successes = 0; spoiled; successes++) {
            eddy_loop *loop = eddy_loop_new(NULL);
            struct watched in = {0}, out = {0};
            int from = open("source", O_RDONLY),
                to = open("target", O_WRONLY | O_CREAT | O_TRUNC, 0600);
            CHECK_OK(eddy_stream_pipe(borrow(loop, from, EDDY_STREAM_READ, &in),
                                      borrow(loop, to, EDDY_STREAM_WRITE, &out), 0));
            if (*fault == ENOMEM)
                fail_one_allocation(successes);
            else
                spoil_disk_call(*fault, successes);
            spoiled = run_through_faults(loop, *fault == ENOMEM ? stop_failing_allocations
                                                                : stop_spoiling);
            CHECK(in.closes == 1 && out.closes == 1);
            CHECK(out.error ? out.error == -*fault && *fault != EINTR
                            : holds_pattern("target", MIB / 2));
            CHECK_OK(eddy_loop_free(loop));
            CHECK(close(from) == 0 && close(to) == 0);
        }
    }
    leave_scratch_folder();
}

TEST(file_streams, a_forked_child_does_not_repeat_the_parents_writes)
{
    require_fork(loop);
    set_up();
    eddy_stream *stream =
        borrow(loop, open_shared("log", O_WRONLY | O_CREAT), EDDY_STREAM_WRITE, NULL);
    hold_disk(true);
    CHECK_OK(eddy_stream_printf(stream, "parent"));
    tick_now(loop);
    await_held_calls(1);
    pid_t child = fork_child();
    if (!child) {
        hold_disk(false);
        CHECK_OK(eddy_loop_after_fork(loop));
        CHECK_OK(eddy_stream_printf(stream, "child "));
        CHECK_OK(eddy_run(loop));
        CHECK_OK(eddy_loop_free(loop));
        _exit(0);
    }
    CHECK_EQ(wait_for_child(child), 0);
    hold_disk(false);
    CHECK_OK(eddy_run(loop));
    CHECK_STR(contents_of("log", NULL), "child parent");
    leave_scratch_folder();
}

/* Sending files. */

static eddy_stream *open_connection(eddy_loop *loop, struct watched *near, struct watched *far)
{
    struct socket_pair pair = open_socket_pair();
    open_stream(loop, hand_over(pair.far), EDDY_STREAM_READ, far);
    return open_stream(loop, hand_over(pair.near), EDDY_STREAM_WRITE, near);
}

/* While the disk is held, a read or a sendfile() on the loop's thread would never return. */
THREADED_TEST(sending_files, a_cold_file_is_loaded_by_a_thread)
{
    set_up();
    seem_cold();
    for (int way = 0; way < 8; way++) {
        if (way == 4)
            refuse_nowait();
        size_t size = way & 1 ? SIZE : 1000;
        struct watched near = {0}, far = {0};
        eddy_stream *stream = open_connection(loop, &near, &far);
        if (way & 2)
            CHECK(eddy_stream_push_filter(stream, &plain_filter, NULL));
        int fd = open("source", O_RDONLY);
        hold_disk(true);
        CHECK_OK(eddy_stream_write(stream, pattern(), 10));
        CHECK_GE(eddy_stream_send_file(stream, fd, 10, size - 20), 0);
        CHECK_GE(eddy_stream_write(stream, pattern() + size - 10, 10), 0);
        CHECK_OK(close(fd));
        eddy_stream_end(stream);
        RUN_UNTIL(loop, far.received == 10);
        if (way == 0)
            CHECK_NO_SPIN(loop);
        hold_disk(false);
        CHECK_OK(eddy_run(loop));
        CHECK(far.received == size && !near.error && !far.error);
    }
    leave_scratch_folder();
}

THREADED_TEST(sending_files, closing_waits_for_the_disk_but_aborting_does_not)
{
    set_up();
    seem_cold();
    for (int aborts = 0; aborts < 2; aborts++) {
        struct watched near = {0}, far = {0};
        eddy_stream *stream = open_connection(loop, &near, &far);
        hold_disk(true);
        CHECK_OK(eddy_stream_send_file(stream, open_shared("source", O_RDONLY), 0, 1000));
        tick_now(loop);
        (aborts ? eddy_stream_abort : eddy_stream_close)(stream);
        tick_now(loop);
        CHECK_EQ(near.closes, aborts);
        hold_disk(false);
        CHECK_OK(eddy_run(loop));
        CHECK(!near.error && far.received == (aborts ? 0 : 1000));
    }
    leave_scratch_folder();
}

THREADED_TEST_ONCE(sending_files, a_file_that_cannot_be_loaded_or_is_short_fails_the_stream)
{
    set_up();
    seem_cold();
    eddy_loop *loop = eddy_loop_new(NULL);
    for (int is_short = 0; is_short < 2; is_short++) {
        struct watched near = {0}, far = {0};
        eddy_stream *stream = open_connection(loop, &near, &far);
        spoil_disk_call(is_short ? 0 : ESTALE, 0);
        CHECK_OK(
            eddy_stream_send_file(stream, open_shared("source", O_RDONLY), is_short ? SIZE : 0, 9));
        CHECK_OK(eddy_run(loop));
        CHECK_EQ(near.error, is_short ? -EIO : -ESTALE);
    }
    finish(loop);
}

THREADED_TEST_ONCE(sending_files, a_cached_file_needs_no_thread)
{
    set_up();
    eddy_loop *loop = eddy_loop_new(NULL);
    for (int looks = 0; looks < 2; looks++) {
        if (looks)
            refuse_nowait();
        struct watched near = {0}, far = {0}, in = {0};
        eddy_stream *stream = open_connection(loop, &near, &far);
        int fd = open_shared("source", O_RDONLY);
        CHECK_OK(eddy_stream_send_file(stream, fd, 0, 100));
        CHECK_GE(eddy_stream_send_file(stream, fd, 100, SIZE - 100), 0);
        eddy_stream_end(stream);
        borrow(loop, fd, EDDY_STREAM_READ, &in);
        while (tick(loop))
            CHECK_LACKS(dump_of(loop), "file operation");
        CHECK(far.received == SIZE && in.received == SIZE);
    }
    finish(loop);
}

THREADED_TEST_ONCE(sending_files, a_gap_in_the_real_cache_is_noticed)
{
    set_up();
    make_cold("source");
    int fd = open_shared("source", O_RDONLY);
    static char buffer[MIB];
    CHECK_OK(posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM));
    CHECK(pread(fd, buffer, MIB / 4, 0) > 0 && pread(fd, buffer, MIB / 4, 3 * MIB / 4) > 0);
    unsigned char page = 1;
    void *map = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, MIB / 2);
    CHECK(mincore(map, 1, &page) == 0 && munmap(map, 1) == 0);
    if (page & 1) {
        leave_scratch_folder();
        skip_test("this file system keeps files in the cache");
    }
    eddy_loop *loop = eddy_loop_new(NULL);
    struct watched near = {0}, far = {0};
    eddy_stream *stream = open_connection(loop, &near, &far);
    hold_disk(true);
    CHECK_GE(eddy_stream_send_file(stream, fd, 0, MIB), 0);
    eddy_stream_end(stream);
    tick_now(loop);
    CHECK_CONTAINS(dump_of(loop), "load a file to send");
    hold_disk(false);
    finish(loop);
    CHECK_EQ(far.received, MIB);
}
