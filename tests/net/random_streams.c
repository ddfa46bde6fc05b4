/* Random programs for streams: as they are, and with allocations and system calls failing. */
#include "failing_calls.h"
#include "stream_model.h"

#include "support/seeds.h"

#include <sched.h>
#include <signal.h>

static const int faults[] = {EINTR, EAGAIN, SHORT_TRANSFER, EMFILE, ENOBUFS, ENOMEM};

enum {
    FAULTS = sizeof faults / sizeof *faults,
    /* The first few must go unnoticed. */
    HARMLESS_FAULTS = 3,
};

THREADED_TEST(streams, every_byte_arrives_once_and_in_order_or_an_error_says_not)
{
    for (uint64_t seed = first_seed(); seed < end_seed(120); seed++)
        run_stream_program(loop, &(struct stream_program){.seed = seed, .kind = LINK_KINDS});
}

static void stop_spoiling(void)
{
    spoil_calls(0, 0, 0);
}

THREADED_TEST(streams, the_same_holds_when_system_calls_keep_failing)
{
    for (uint64_t seed = first_seed(); seed < end_seed(60); seed++) {
        bool may_fail = seed % FAULTS >= HARMLESS_FAULTS;
        struct stream_program program = {seed, LINK_KINDS, may_fail,
                                         may_fail ? stop_spoiling : NULL, ""};
        spoil_calls(faults[seed % FAULTS], seed / FAULTS % 16, may_fail ? 23 : 3);
        run_stream_program(loop, &program);
        stop_spoiling();
    }
}

/* Returns how many calls there were to spoil. */
static size_t spoil_each_call(eddy_loop *loop, enum link_kind kind, unsigned fault)
{
    struct stream_program program = {first_seed(), kind, fault >= HARMLESS_FAULTS, NULL, ""};
    for (size_t calls = 0;; calls++) {
        snprintf(program.note, sizeof program.note, ", link kind %d, fault %d in call %zu", kind,
                 faults[fault], calls);
        spoil_calls(faults[fault], calls, 0);
        run_stream_program(loop, &program);
        bool spoiled = spoiled_call();
        stop_spoiling();
        if (!spoiled)
            return calls;
    }
}

static void spoil_each_link(eddy_loop *loop, int fault)
{
    unsigned index = 0;
    while (faults[index] != fault)
        index++;
    for (enum link_kind kind = 0; kind < LINK_KINDS; kind++)
        /* Nothing splices through a filter, and the bulk would make thousands of calls. */
        if (kind != LINK_SPLICED || !is_filtered())
            CHECK_GE(spoil_each_call(loop, kind, index), kind == LINK_IN_MEMORY ? 0 : 2);
}

/* A test for each, since together they wait for TCP's timers for nearly as long as a test may. */
#define FAULT_TEST(fault)                                                                          \
    THREADED_TEST(streams, each_system_call_may_give_##fault)                                      \
    {                                                                                              \
        spoil_each_link(loop, fault);                                                              \
    }

FAULT_TEST(EINTR)
FAULT_TEST(EAGAIN)
FAULT_TEST(SHORT_TRANSFER)
FAULT_TEST(EMFILE)
FAULT_TEST(ENOBUFS)
FAULT_TEST(ENOMEM)

static bool has_failed;

static void restore_memory(void)
{
    has_failed |= stop_failing_allocations();
}

/* Each run has a new loop, so that the allocations of first use are among those that fail. */
static size_t fail_each_allocation(enum link_kind kind, bool lasting)
{
    struct stream_program program = {first_seed(), kind, true, lasting ? restore_memory : NULL, ""};
    for (size_t successes = 0;; successes++) {
        snprintf(program.note, sizeof program.note, ", link kind %d, allocation %zu%s", kind,
                 successes, lasting ? " and on" : "");
        size_t blocks = live_blocks();
        eddy_loop *loop = eddy_loop_new(NULL);
        CHECK(loop);
        has_failed = false;
        (lasting ? fail_all_allocations : fail_one_allocation)(successes);
        run_stream_program(loop, &program);
        restore_memory();
        CHECK_OK(eddy_loop_free(loop));
        /* An abandoned look-up frees its memory in its own time. */
        for (eddy_ns start = real_now(); live_blocks() > blocks; sched_yield())
            EXPECT(real_now() - start < EDDY_SEC(10));
        if (!has_failed)
            return successes;
    }
}

THREADED_TEST(streams, each_allocation_may_fail_once_or_from_then_on)
{
    for (enum link_kind kind = 0; kind < LINK_KINDS; kind++) {
        CHECK_GE(fail_each_allocation(kind, false), 8);
        CHECK_GE(fail_each_allocation(kind, true), 8);
    }
}

/* The virtual clock moves only while the loop is idle, so a retry that spins never times out. */
TEST(streams, a_shortage_of_socket_buffers_is_waited_out_up_to_the_write_timeout)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct socket_pair pair = open_socket_pair();
    struct record record = {0};
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(eddy_stream_set_write_timeout(stream, EDDY_SEC(1)));
    CHECK_OK(eddy_stream_write(stream, pattern(0), 100));
    spoil_every("send", ENOBUFS);
    RUN_UNTIL(loop, record.closes || eddy_now(loop) > 0);
    stop_spoiling();
    CHECK_EQ(record.error, 0);
    RUN_UNTIL(loop, !eddy_stream_queued(stream));
    size_t received = 0;
    CHECK(read_pattern(pair.far, &received));
    CHECK_EQ(received, 100);

    CHECK_OK(eddy_stream_write(stream, "more", 4));
    spoil_every("send", ENOBUFS);
    RUN_UNTIL(loop, record.closes);
    stop_spoiling();
    CHECK_EQ(record.error, -ETIMEDOUT);
    close(pair.far);
}

TEST(streams, a_gone_reader_raises_no_signal_where_writes_take_no_flags)
{
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    struct pipe_ends ends = open_pipe();
    CHECK_OK(close(hand_over(ends.reader)));
    struct record record = {0};
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(ends.writer), EDDY_STREAM_WRITE, &recording, &record);
    CHECK_OK(eddy_stream_write(stream, "text", 4));
    spoil_every("pwritev2", ENOTSUP);
    RUN_UNTIL(loop, record.closes);
    stop_spoiling();
    CHECK_EQ(record.error, -EPIPE);
}

TEST(streams, a_socket_that_answers_its_own_call_is_a_refusal)
{
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK(server);
    eddy_server_close(server);
    struct record record = {0};
    connect_to_self();
    CHECK(eddy_connect(loop, eddy_server_address(server), NULL, &recording, &record));
    RUN_UNTIL(loop, record.closes || record.connects);
    CHECK_EQ(record.error, -ECONNREFUSED);
}
