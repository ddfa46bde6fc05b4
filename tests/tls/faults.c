/* Failed allocations, ours and OpenSSL's, and what an idle connection holds. */
#include "rig.h"

#include <stdlib.h>

TEST_ONCE(faults, in_making_a_context_are_reported)
{
    const struct certificate *named = CERTIFICATE(.names = "DNS:a.test,DNS:*.b.test");
    eddy_tls_certificate both[] = {files_of(named), files_of(loopback_certificate())};
    for (size_t successes = 0;; successes++) {
        fail_one_allocation(successes);
        eddy_tls_context *context =
            eddy_tls_server_context(NULL, NULL,
                                    OPTIONS(.certificates = both, .certificate_count = 2,
                                            .trust_path = test_authority()->chain_file));
        bool has_failed = stop_failing_allocations();
        CHECK(context || (has_failed && errno == ENOMEM));
        eddy_tls_context_release(context);
        CHECK_EQ(live_blocks(), 0);
        if (!has_failed)
            break;
    }
}

static void echo(eddy_stream *stream, void *arg)
{
    if (eddy_stream_pipe(stream, stream, 0))
        eddy_stream_abort(stream);
}

/* An exchange is whole, or else the client hears of an error. */
static void exchange(eddy_tls_context *server, eddy_tls_context *client)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_server *listener = eddy_tls_listen(loop, "0", server, NULL);
    struct record seen = {0};
    eddy_stream *stream = NULL;
    if (eddy_server_on_connection(listener, echo, NULL) == 0)
        stream = eddy_tls_connect(loop, eddy_server_address(listener), client,
                                  CONNECT(.server_name = "localhost"), &checking, &seen);
    if (stream) {
        eddy_stream_write(stream, pattern(0), 40000);
        eddy_stream_end(stream);
        while (!seen.closes)
            eddy_tick(loop, EDDY_FOREVER);
        CHECK(seen.error || (seen.received == 40000 && seen.ends));
    } else {
        CHECK_EQ(errno, ENOMEM);
    }
    eddy_loop_free(loop);
    CHECK_EQ(seen.closes, stream != NULL);
}

TEST(faults, in_a_connection_never_pass_for_success)
{
    const eddy_tls_options *options = OPTIONS(.groups = "X25519", .alpn = "echo");
    eddy_tls_context *server = server_context(loop, NULL, options);
    eddy_tls_context *client = client_context(loop, options);
    size_t successes = 0;
    do {
        fail_one_allocation(successes++);
        exchange(server, client);
    } while (stop_failing_allocations());
    CHECK_GE(successes, 20);
}

/* OpenSSL's allocator. It can be set only before OpenSSL's first use. */

static _Thread_local long until_failure = -1, large_blocks;
static bool is_watching;

struct header {
    _Alignas(max_align_t) size_t size;
};

static void release(void *block, const char *file, int line)
{
    struct header *header = block ? (struct header *)block - 1 : NULL;
    large_blocks -= header && header->size > 16384;
    free(header);
}

static void *resize(void *block, size_t size, const char *file, int line)
{
    if (until_failure >= 0 && until_failure-- == 0)
        return NULL;
    struct header *header = malloc(sizeof *header + size);
    CHECK(header);
    header->size = size;
    large_blocks += size > 16384;
    if (block) {
        size_t old = ((struct header *)block)[-1].size;
        memcpy(header + 1, block, old < size ? old : size);
        release(block, file, line);
    }
    return header + 1;
}

static void *allocate(size_t size, const char *file, int line)
{
    return resize(NULL, size, file, line);
}

__attribute__((constructor)) static void watch_openssl(void)
{
    is_watching = CRYPTO_set_mem_functions(allocate, resize, release);
}

static struct rig *new_watched_rig(void)
{
    if (!is_watching)
        skip_test("OpenSSL has allocated already");
    return new_rig(OPTIONS(.groups = "X25519"), OPTIONS(.groups = "X25519"));
}

TEST_ONCE(faults, in_openssl_fail_the_call_that_starts_tls)
{
    struct rig *rig = new_watched_rig();
    eddy_stream *stream;
    for (long successes = 0;; successes++) {
        until_failure = successes;
        stream =
            eddy_tls_connect(rig->loop, eddy_server_address(rig->listener), rig->client_context,
                             CONNECT(.server_name = "localhost", .alpn = "a"), NULL, NULL);
        if (until_failure >= 0)
            break;
        CHECK(stream || errno == ENOMEM);
        eddy_stream_abort(stream);
    }
    until_failure = -1;
    CHECK(stream);
    free_rig(rig);
}

TEST_ONCE(faults, in_openssl_fail_a_read_or_a_write)
{
    struct rig *rig = new_watched_rig();
    int failed_writes = 0, failed_reads = 0;
    for (long successes = 0;; successes++) {
        CHECK_OK(try_connection(rig, NULL));
        CHECK_OK(eddy_stream_printf(rig->client, "a"));
        until_failure = successes;
        RUN_UNTIL(rig->loop,
                  rig->at_server.received || (rig->at_client.closes && rig->at_server.closes));
        if (until_failure >= 0)
            break;
        failed_writes += rig->at_client.error == -ENOMEM;
        failed_reads += rig->at_server.error == -ENOMEM;
        CHECK(rig->at_server.received || (rig->at_client.error && rig->at_server.error));
    }
    until_failure = -1;
    CHECK(failed_writes && failed_reads);
    free_rig(rig);
}

TEST_ONCE(idle_connections, hold_no_buffers)
{
    struct rig *rig = new_watched_rig();
    long before = large_blocks;
    start_client(rig, NULL);
    RUN_UNTIL(rig->loop, rig->at_server.connects);
    ticks_while_waiting(rig->loop, EDDY_MS(5));
    CHECK_EQ(large_blocks, before);
    CHECK_OK(eddy_stream_write(rig->client, pattern(0), 20000));
    CHECK_OK(eddy_stream_write(rig->server, pattern(0), 20000));
    RUN_UNTIL(rig->loop, rig->at_server.received + rig->at_client.received == 40000);
    CHECK_EQ(large_blocks, before);
    free_rig(rig);
}
