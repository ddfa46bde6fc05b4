/* The io_uring backend, wrapped so that it asks for a new instance. */
#include "backends/builtin.h"
#include "peer.h"

#include <poll.h>

static struct record record;
static unsigned waits;

static int wait_and_go_stale(void *state, eddy_ns timeout)
{
    /* Sometimes with results that have been reaped, and sometimes with some still in the ring. */
    if (++waits % 7 == 0)
        return -ESTALE;
    int result = eddy_io_uring_backend.wait(state, timeout);
    return waits % 5 == 0 ? -ESTALE : result;
}

static eddy_loop *open_wrapped(eddy_backend backend)
{
    if (UNDER_VALGRIND)
        skip_test("valgrind can't see what io_uring writes");
    if (eddy_backend_check("io_uring") < 0)
        skip_test("%s", eddy_last_error());
    backend.name = "wrapped";
    CHECK_OK(eddy_register_backend(&backend));
    expect_lasting_blocks(1);
    eddy_loop *loop = eddy_loop_new("wrapped");
    CHECK(loop);
    return loop;
}

static void receive(eddy_stream *stream, void *records)
{
    static size_t accepted;
    CHECK_OK(eddy_stream_set_handlers(stream, &checking, (struct record *)records + accepted++));
}

static void check_nothing_is_lost(eddy_loop *loop)
{
    enum {
        CLIENTS = 40,
        ROUNDS = 200,
    };
    static struct record records[CLIENTS];
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, receive, records));
    struct socket_pair pair = open_socket_pair();
    open_stream(loop, pair.near, &checking, &record);
    for (size_t i = 0; i < ROUNDS; i++) {
        CHECK_EQ(write(pair.far, pattern(10 * i), 10), 10);
        if (i < CLIENTS) {
            int client = connect_to_loopback(eddy_server_port(server));
            await_fd(client, POLLOUT);
            CHECK_EQ(write(client, pattern(0), 10), 10);
        }
        CHECK(tick_now(loop));
    }
    RUN_UNTIL(loop, record.received == 10 * ROUNDS);
    for (size_t i = 0; i < CLIENTS; i++)
        RUN_UNTIL(loop, records[i].received == 10);
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(replacing, a_new_instance_loses_no_bytes_and_no_connections)
{
    eddy_backend backend = eddy_io_uring_backend;
    backend.wait = wait_and_go_stale;
    check_nothing_is_lost(open_wrapped(backend));
}
