/* Against Python's and Node's implementations, in both roles, and the examples. */
#include "peer.h"

#if HAVE_TLS
#include "support/certificates.h"

#include <eddy/tls.h>
#endif

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* Debian's packages are for Debian's interpreters. */
#define PYTHON "/usr/bin/python3"
#define NODE   "node"

static const size_t sizes[] = {0, 5, 126, 70000, 300, 300, 1 << 20};

enum {
    COUNT = sizeof sizes / sizeof *sizes
};

static struct {
    const char *interpreter, *script;
    /* Empty without TLS. */
    const char *chain, *key;
    size_t heard;
    int closes;
} other;

static void choose(const char *interpreter, bool is_secure)
{
    bool is_python = strcmp(interpreter, PYTHON) == 0;
    CHECK_OK(setenv("NODE_PATH", "/usr/share/nodejs", 0));
    if (run_program(is_python ? ARGV(PYTHON, "-c", "import websockets")
                              : ARGV(NODE, "-e", "require('ws')"))
            .status)
        skip_test("%s isn't installed", is_python ? "python3-websockets" : "node-ws");
    other.interpreter = interpreter;
    other.script = label(
        source_path(is_python ? "tests/http/websocket/other.py" : "tests/http/websocket/other.js"));
    other.chain = other.key = "";
#if HAVE_TLS
    if (is_secure) {
        CHECK_OK(setenv("SSL_CERT_FILE", test_authority()->chain_file, 1));
        CHECK_OK(setenv("NODE_EXTRA_CA_CERTS", test_authority()->chain_file, 1));
        other.chain = loopback_certificate()->chain_file;
        other.key = loopback_certificate()->key_file;
    }
#else
    if (is_secure)
        skip_test("the build has no TLS");
#endif
    ws.options = (eddy_websocket_options){sizeof ws.options, .protocols = "echo"};
}

static const char *url_for(long port)
{
    char url[64];
    snprintf(url, sizeof url, "%s://127.0.0.1:%ld/a/path", *other.key ? "wss" : "ws", port);
    return label(url);
}

static long read_port(struct program program)
{
    char line[256] = "";
    for (size_t size = 0; !strchr(line, '\n'); size++)
        CHECK(size + 1 < sizeof line && read(program.output, line + size, 1) == 1);
    CHECK_CONTAINS(line, "127.0.0.1:");
    return strtol(strrchr(line, ':') + 1, NULL, 10);
}

static void stop_program(struct program program)
{
    CHECK_OK(kill(program.pid, SIGTERM));
    CHECK_STR(finish_program(program).output, "");
}

static void check_close(eddy_websocket *socket, int error, int code, const char *reason, void *arg)
{
    CHECK_STR(error ? reason : "", "");
    CHECK_OK(error);
    CHECK_EQ(code, 4000);
    CHECK_STR(eddy_websocket_protocol(socket), "echo");
    CHECK_EQ(eddy_websocket_is_compressed(socket), ws.options.compression != 0);
    other.closes++;
}

/* The library as the client. */

static const char *message_at(size_t index)
{
    return index % 2 ? noise(sizes[index]) : repeated("", "\xc3\xa9", sizes[index] / 2, "");
}

static void check_echo(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                       size_t size, void *arg)
{
    CHECK_EQ(type, 1 + other.heard % 2);
    CHECK_EQ(size, sizes[other.heard]);
    CHECK_OK(memcmp(data, message_at(other.heard), size));
    if (++other.heard == COUNT)
        CHECK_OK(eddy_websocket_close(socket, 4000, "done"));
}

static void send_all(eddy_websocket *socket, void *arg)
{
    for (size_t i = 0; i < COUNT; i++)
        CHECK_GE(
            eddy_websocket_send(socket, (eddy_websocket_type)(1 + i % 2), message_at(i), sizes[i]),
            0);
}

static void call_their_server(const char *interpreter, bool is_secure)
{
    static const eddy_websocket_handlers handlers = {sizeof handlers, .message = check_echo,
                                                     .close = check_close, .connect = send_all};
    choose(interpreter, is_secure);
    struct program server =
        start_program(ARGV(interpreter, other.script, "serve", other.chain, other.key));
    const char *url = url_for(read_port(server));
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_http_client *client = eddy_http_client_new(loop, NULL);
#if HAVE_TLS
    eddy_tls_context *context = eddy_tls_client_context(NULL);
    CHECK_OK(eddy_http_client_use_tls(client, context));
    eddy_tls_context_release(context);
#endif
    for (int compression = 0; compression <= 2 * HAVE_ZLIB; compression++) {
        ws.options.compression = (eddy_websocket_compression)compression;
        other.heard = 0;
        CHECK(eddy_websocket_connect(client, url, &ws.options, &handlers, NULL));
        CHECK_OK(eddy_run(loop));
        CHECK_EQ(other.heard, COUNT);
        CHECK_EQ(other.closes, compression + 1);
    }
    CHECK_OK(eddy_loop_free(loop));
    stop_program(server);
}

TEST_ONCE(python, serves_our_client_over_tls)
{
    call_their_server(PYTHON, true);
}

TEST_ONCE(node, serves_our_client)
{
    call_their_server(NODE, false);
}

/* The library as the server. Their client connects once for each way of compressing. */

static void send_back(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                      size_t size, void *arg)
{
    CHECK_GE(eddy_websocket_send(socket, type, data, size), 0);
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    static const eddy_websocket_handlers handlers = {sizeof handlers, .message = send_back};
    ws.options.compression = (eddy_websocket_compression)(rig.requests++ * HAVE_ZLIB);
    eddy_websocket *socket = eddy_websocket_accept(request, &ws.options, &handlers, NULL);
    CHECK_STR(eddy_websocket_protocol(socket), "echo");
    CHECK_EQ(eddy_websocket_is_compressed(socket), ws.options.compression != 0);
}

static bool on_output(eddy_loop *loop, int fd, void *arg)
{
    eddy_stop(loop);
    return false;
}

static void serve_their_client(const char *interpreter, bool is_secure)
{
    choose(interpreter, is_secure);
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_server *listener = NULL;
#if HAVE_TLS
    if (is_secure) {
        eddy_tls_context *context = eddy_tls_server_context(other.chain, other.key, NULL);
        listener = eddy_tls_listen(loop, "127.0.0.1:0", context, NULL);
        eddy_tls_context_release(context);
    }
#endif
    if (!is_secure)
        listener = eddy_listen(loop, "127.0.0.1:0", NULL);
    CHECK_OK(eddy_http_server_on_request(eddy_http_server_new(listener, NULL), on_request, NULL));
    struct program client =
        start_program(ARGV(interpreter, other.script, "call", url_for(eddy_server_port(listener))));
    CHECK_OK(eddy_add_reader(loop, client.output, on_output, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_STR(finish_program(client).output, "4000 4000 4000\n");
}

TEST_ONCE(python, calls_our_server)
{
    serve_their_client(PYTHON, false);
}

TEST_ONCE(node, calls_our_server_over_tls)
{
    serve_their_client(NODE, true);
}

/* The examples. */

static struct program start_example(const char *path)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples aren't built");
    require_no_filters("the examples");
    return start_program(ARGV(build_path(path), "0"));
}

static int join(int port, const char *request)
{
    int peer = connect_to_loopback(port);
    await_fd(peer, POLLOUT);
    say(peer, request);
    hear_head(peer);
    return peer;
}

TEST(examples, echo_sends_messages_back)
{
    rig.loop = loop;
    struct program example = start_example("examples/ws_echo");
    int peer = join((int)read_port(example), HEAD_OF("GET /a/b") UPGRADE VERSION KEY "\r\n");
    for (int i = 0; i < 2; i++) {
        send_frame(peer, BINARY, noise(300000), 300000);
        expect_frame(peer, BINARY, noise(300000), 300000);
    }
    stop_program(example);
}

TEST(examples, chat_serves_its_page_and_tells_everybody)
{
    rig.loop = loop;
    struct program example = start_example("examples/ws_chat");
    int port = (int)read_port(example);
    CHECK_CONTAINS(hear_all(join(port, LAST("/"))), "new WebSocket(");
    int one = join(port, ASKING "\r\n"), two = join(port, ASKING "\r\n");
    send_frame(one, TEXT, BYTES("hello"));
    expect_frame(one, TEXT, BYTES("hello"));
    expect_frame(two, TEXT, BYTES("hello"));
    stop_program(example);
}
