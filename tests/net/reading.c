#include "peer.h"

#include <string.h>
#include <sys/socket.h>

static struct record record;

TEST(reading, nothing_is_read_before_there_are_handlers)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, NULL, NULL);
    write_text(pair.far, "early");
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(eddy_stream_set_handlers(stream, &(eddy_stream_handlers){0}, NULL), -EINVAL);
    CHECK_OK(eddy_stream_set_handlers(stream, &recording, &record));
    CHECK(eddy_stream_arg(stream) == &record && eddy_stream_loop(stream) == loop);
    RUN_UNTIL(loop, record.received == 5);
    CHECK_STR(record.text, "early");
}

TEST(reading, pause_holds_back_data_and_the_end)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK(tick_now(loop));
    write_text(pair.far, "one");
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    eddy_stream_pause(stream);
    CHECK_OK(eddy_run(loop));
    CHECK_NO_SPIN(loop);
    CHECK(record.received == 0 && record.ends == 0);
    eddy_stream_resume(stream);
    CHECK_EQ(record.received, 0);
    CHECK_OK(eddy_run(loop));
    CHECK_STR(record.text, "one");
    CHECK(record.ends == 1 && record.closes == 0);
}

static void hand_over_after_a_word(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    CHECK_GE(size, 5);
    CHECK_OK(eddy_stream_unread(stream, data + 4, size - 4));
    CHECK_OK(eddy_stream_unread(stream, "+", 1));
    CHECK_OK(eddy_stream_set_handlers(stream, &recording, &record));
    eddy_stream_resume(stream);
}

TEST(reading, unread_input_goes_first_to_the_next_handlers)
{
    static const eddy_stream_handlers first = {.size = sizeof first,
                                               .data = hand_over_after_a_word};
    struct socket_pair pair = open_socket_pair();
    open_stream(loop, pair.near, &first, NULL);
    write_text(pair.far, "GET rest");
    CHECK(tick(loop));
    write_text(pair.far, " more");
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    CHECK_OK(eddy_run(loop));
    CHECK_STR(record.text, "+rest more");
    CHECK_EQ(record.ends, 1);
}

static uint64_t seed = 1;

static void resume_later(eddy_loop *loop, void *stream)
{
    eddy_stream_resume(stream);
}

static void take_some(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    size_t taken = random_below(&seed, 3) ? size : 1 + random_below(&seed, (uint32_t)size);
    checking.data(stream, data, taken, arg);
    if (taken == size && random_below(&seed, 4))
        return;
    CHECK_OK(eddy_stream_unread(stream, data + taken, size - taken));
    if (random_below(&seed, 2))
        eddy_stream_resume(stream);
    else
        CHECK_OK(eddy_defer(eddy_stream_loop(stream), resume_later, stream));
}

TEST(reading, random_pauses_lose_and_reorder_nothing)
{
    static eddy_stream_handlers handlers;
    handlers = checking;
    handlers.data = take_some;
    static struct record records[4];
    for (uint32_t round = 0; round < 4; round++) {
        struct socket_pair pair = open_socket_pair();
        open_stream(loop, pair.near, &handlers, &records[round]);
        eddy_stream *writer = open_stream(loop, pair.far, NULL, NULL);
        size_t written = 0;
        for (uint32_t i = 0; i < 300; i++) {
            size_t size = random_below(&seed, i < 100 * round ? 200 : 40000);
            CHECK_GE(eddy_stream_write(writer, pattern(written), size), 0);
            written += size;
            tick_now(loop);
        }
        eddy_stream_finish(writer);
        RUN_UNTIL(loop, records[round].ends);
        CHECK_EQ(records[round].received, written);
    }
}

static void echo(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    CHECK_GE(eddy_stream_write(stream, data, size), 0);
    *(size_t *)arg += size;
}

static const eddy_stream_handlers echoing = {.size = sizeof echoing, .data = echo};

TEST(reading, a_steady_echo_allocates_nothing)
{
    static size_t echoed;
    struct socket_pair pair = open_socket_pair();
    open_stream(loop, pair.near, &echoing, &echoed);
    size_t before = 0, sent = 0, back = 0;
    for (int i = 0; i < 200; i++) {
        size_t size = i % 2 ? 64 : 32768;
        before = i == 20 ? allocation_count() : before;
        CHECK_EQ(write(pair.far, pattern(sent), size), size);
        sent += size;
        RUN_UNTIL(loop, echoed == sent);
        while (back < sent)
            read_pattern(pair.far, &back);
    }
    CHECK_EQ(allocation_count(), before);
}

TEST(reading, more_busy_streams_than_buffers_are_all_served_and_then_hold_little)
{
    enum {
        COUNT = 1500
    };
    require_fds(2 * COUNT + 100);
    static int peers[COUNT];
    static size_t echoed;
    for (size_t i = 0; i < COUNT; i++) {
        struct socket_pair pair = open_socket_pair();
        open_stream(loop, pair.near, &echoing, &echoed);
        peers[i] = pair.far;
    }
    for (size_t round = 1; round <= 2; round++) {
        CHECK(tick_now(loop));
        for (size_t i = 0; i < COUNT; i++)
            write_text(peers[i], "ping");
        RUN_UNTIL(loop, echoed == round * 4 * COUNT);
        for (size_t i = 0; i < COUNT; i++)
            CHECK_STR(read_text(peers[i]), "ping");
    }
    for (size_t i = 0; i < COUNT; i++)
        CHECK_OK(close(hand_over(peers[i])));
    CHECK_OK(eddy_run(loop));
    CHECK_LE(live_blocks(), COUNT / 5);
}

TEST(reading, an_idle_stream_is_one_small_block)
{
    static size_t echoed;
    struct socket_pair pairs[] = {open_socket_pair(), open_socket_pair(), open_socket_pair()};
    /* Now and then the backend's own array doubles too. */
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < 3; i++) {
        size_t before = live_bytes();
        struct socket_pair pair = pairs[2 - i];
        open_stream(loop, pair.near, &echoing, &echoed);
        write_text(pair.far, "x");
        RUN_UNTIL(loop, echoed == i + 1);
        least = live_bytes() - before < least ? live_bytes() - before : least;
    }
    CHECK_LE(least, 88);
}

static bool has_reader(eddy_loop *loop)
{
    return strstr(dump_of(loop), "reader on fd") != NULL;
}

TEST(reading, a_stream_reads_as_it_did_at_first_once_a_bulk_transfer_is_over)
{
    struct socket_pair pair = open_socket_pair();
    open_stream(loop, pair.near, &checking, &record);
    CHECK(tick_now(loop));
    bool had_reader = has_reader(loop);
    size_t sent = 0;
    for (int transfer = 0; transfer < 3; transfer++) {
        for (size_t i = 0; i < 100; i++) {
            size_t size = i ? i : 8192;
            CHECK_EQ(write(pair.far, pattern(sent), size), size);
            sent += size;
            RUN_UNTIL(loop, record.received == sent);
        }
        CHECK_EQ(has_reader(loop), had_reader);
    }
}

static bool keep_full(eddy_loop *loop, int fd, void *arg)
{
    fill_fd(fd);
    return true;
}

TEST(reading, a_flood_does_not_starve_another_stream)
{
    static struct record flooded;
    struct socket_pair flood = open_tcp_pair(), quiet = open_socket_pair();
    open_stream(loop, flood.near, &recording, &flooded);
    open_stream(loop, quiet.near, &recording, &record);
    CHECK(tick_now(loop));
    fill_fd(flood.far);
    CHECK_OK(eddy_add_writer(loop, flood.far, keep_full, NULL));
    for (size_t i = 1; i <= 20; i++) {
        write_text(quiet.far, "x");
        CHECK(tick(loop) && tick(loop));
        CHECK_EQ(record.received, i);
    }
    eddy_remove_fd(loop, flood.far);
}

TEST(reading, traffic_restarts_the_idle_timeout)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(eddy_stream_set_timeout(stream, EDDY_SEC(10)));
    ticks_while_waiting(loop, EDDY_SEC(9));
    write_text(pair.far, "x");
    ticks_while_waiting(loop, EDDY_SEC(9));
    CHECK_OK(eddy_stream_write(stream, "y", 1));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(eddy_now(loop), EDDY_SEC(28));
    CHECK_EQ(record.error, -ETIMEDOUT);
    CHECK_CONTAINS(record.message, "idle for 10 s");
}

static void count_timeouts(eddy_stream *stream, void *arg)
{
    if (++*(int *)arg == 3)
        CHECK_OK(eddy_stream_set_timeout(stream, 0));
}

TEST(reading, a_timeout_handler_keeps_the_stream_open)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers,
                                                  .timeout = count_timeouts};
    static int timeouts;
    CHECK_OK(eddy_use_virtual_clock(loop));
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, &handlers, &timeouts);
    CHECK_OK(eddy_stream_set_timeout(stream, EDDY_SEC(1)));
    ticks_while_waiting(loop, EDDY_SEC(60));
    CHECK_EQ(timeouts, 3);
    CHECK(eddy_stream_is_writable(stream));
}

TEST(reading, an_unreferenced_stream_is_work_only_while_it_has_output)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(eddy_stream_set_timeout(stream, EDDY_SEC(100)));
    CHECK(tick_now(loop));
    eddy_stream_reference(stream, false);
    CHECK_OK(eddy_run(loop));

    write_text(pair.far, "x");
    eddy_hold(loop);
    RUN_UNTIL(loop, record.received);
    eddy_release(loop);

    CHECK_EQ(eddy_stream_write(stream, pattern(0), MB), EDDY_STREAM_FULL);
    while (eddy_stream_queued(stream)) {
        CHECK(tick_now(loop) || !eddy_stream_queued(stream));
        drain_fd(pair.far);
    }
    CHECK_OK(eddy_run(loop));
    eddy_stream_reference(stream, true);
    CHECK_OK(eddy_stream_set_timeout(stream, 0));
    CHECK(tick_now(loop));
}

enum {
    FLOODS = 3,
    FLOOD_SIZE = 40000,
};

static struct flood {
    struct socket_pair pair;
    int reads;
} floods[FLOODS];
static int quiet_fd, flood_reads;
static size_t quiet_bytes_sent;

static void refill(const struct flood *flood)
{
    if (write(flood->pair.far, pattern(0), FLOOD_SIZE) != FLOOD_SIZE)
        skip_test("sockets hold too little here");
}

static void read_slowly(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    struct flood *flood = arg;
    flood->reads++;
    refill(flood);
    CHECK_OK(eddy_advance_clock(eddy_stream_loop(stream), EDDY_MS(1)));
}

static void open_floods(eddy_loop *loop, const eddy_stream_handlers *handlers)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    for (struct flood *flood = floods; flood < floods + FLOODS; flood++) {
        flood->pair = open_socket_pair();
        refill(flood);
        open_stream(loop, flood->pair.near, handlers, flood);
    }
}

static void check_quiet_went_between(void)
{
    /* Only its first read shows that a stream is a flood. */
    if (++flood_reads <= FLOODS)
        return;
    CHECK_EQ(record.received, quiet_bytes_sent++);
    write_text(quiet_fd, "x");
}

static void read_beside_quiet(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    read_slowly(stream, data, size, arg);
    check_quiet_went_between();
}

TEST(reading, slow_floods_take_even_turns_and_a_quiet_stream_goes_between_any_two)
{
    static const eddy_stream_handlers slow = {.size = sizeof slow, .data = read_beside_quiet};
    open_floods(loop, &slow);
    struct socket_pair quiet = open_socket_pair();
    quiet_fd = quiet.far;
    open_stream(loop, quiet.near, &recording, &record);
    RUN_UNTIL(loop, flood_reads >= 10 * FLOODS);
    for (size_t i = 0; i < FLOODS; i++)
        CHECK_EQ(floods[i].reads, 10);
}

static void read_file_beside_quiet(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    if (size > 64 * 1024)
        skip_test("files are read by threads here");
    CHECK_OK(eddy_advance_clock(eddy_stream_loop(stream), EDDY_MS(1)));
    check_quiet_went_between();
}

TEST(reading, files_take_turns_as_other_floods_do)
{
    static const eddy_stream_handlers slow = {.size = sizeof slow, .data = read_file_beside_quiet};
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct socket_pair quiet = open_socket_pair();
    quiet_fd = quiet.far;
    open_stream(loop, quiet.near, &recording, &record);
    for (size_t i = 0; i < FLOODS; i++) {
        int file = open_temporary_file("");
        CHECK_EQ(pwrite(file, pattern(0), MB, 0), MB);
        CHECK(eddy_stream_open(loop, hand_over(file), EDDY_STREAM_READ, &slow, NULL));
    }
    RUN_UNTIL(loop, flood_reads >= 5 * FLOODS);
}

static void check_all_were_read(eddy_loop *loop, eddy_timer timer, void *has_fired)
{
    for (size_t i = 0; i < FLOODS; i++)
        CHECK(floods[i].reads > 0);
    *(bool *)has_fired = true;
}

TEST(reading, a_time_limit_comes_after_the_input_of_floods_that_wait_their_turn)
{
    static const eddy_stream_handlers slow = {.size = sizeof slow, .data = read_slowly};
    open_floods(loop, &slow);
    for (int ticks = 1; ticks <= 2 * FLOODS; ticks++) {
        for (int i = 0; i < ticks; i++)
            CHECK(tick_now(loop));
        for (size_t i = 0; i < FLOODS; i++)
            floods[i].reads = 0;
        bool has_fired = false;
        CHECK(eddy_add_time_limit(loop, 0, check_all_were_read, &has_fired));
        RUN_UNTIL(loop, has_fired);
    }
}
