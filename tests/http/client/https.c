/* https:// URLs, against eddy's own TLS and against nginx. */
#include "peer.h"

#include <eddy/tls.h>

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

enum sequel {
    STAYS,
    ENDS,
    VANISHES,
};

/* A TLS server that answers every request with `reply`. */
static struct {
    const char *reply;
    enum sequel afterwards;
    int connections, requests;
    char heard[1024];
} server;

static void on_request(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    snprintf(server.heard, sizeof server.heard, "%.*s", (int)size, data);
    server.requests++;
    CHECK_STR(eddy_tls_alpn(stream), "http/1.1");
    CHECK_OK(eddy_stream_printf(stream, "%s", server.reply));
    eddy_stream_await_drain(stream);
}

static void on_replied(eddy_stream *stream, void *arg)
{
    if (server.afterwards == ENDS)
        eddy_stream_end(stream);
    else if (server.afterwards == VANISHES)
        CHECK_OK(shutdown(eddy_stream_fd(stream), SHUT_WR));
}

static void on_connection(eddy_stream *stream, void *arg)
{
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers, .data = on_request, .drain = on_replied};
    server.connections++;
    CHECK_OK(eddy_stream_set_handlers(stream, &handlers, NULL));
}

static const char *secure_url(const char *host, int port, const char *path)
{
    char url[128];
    snprintf(url, sizeof url, "https://%s:%d%s", host, port, path);
    return label(url);
}

static int serve_with(eddy_loop *loop, const struct certificate *certificate)
{
    eddy_tls_options options = {.size = sizeof options, .alpn = "h2,http/1.1"};
    eddy_tls_context *context =
        eddy_tls_server_context(certificate->chain_file, certificate->key_file, &options);
    eddy_server *listener = eddy_tls_listen(loop, "127.0.0.1:0", context, NULL);
    eddy_tls_context_release(context);
    CHECK_OK(eddy_server_on_connection(listener, on_connection, NULL));
    server.reply = OK_RESPONSE;
    return eddy_server_port(listener);
}

static const char *serve(eddy_loop *loop)
{
    return secure_url("127.0.0.1", serve_with(loop, loopback_certificate()), "/");
}

static struct scene *trusting_scene(eddy_loop *loop, const eddy_http_client_options *options)
{
    struct scene *scene = set_plain_scene(loop, options);
    trust(scene->client, test_authority());
    return scene;
}

static void start(struct scene *scene, const char *url, const eddy_http_call_options *options)
{
    scene->outcome = (struct outcome){0};
    CHECK(eddy_http_fetch(scene->client, url, options, record_done, &scene->outcome));
}

static int fetch(struct scene *scene, const char *url, const eddy_http_call_options *options)
{
    start(scene, url, options);
    RUN_UNTIL(scene->loop, scene->outcome.dones);
    return scene->outcome.error;
}

static const char *redirect_to(const char *url)
{
    char text[256];
    snprintf(text, sizeof text, "HTTP/1.1 302 R\r\nLocation: %s\r\nContent-Length: 0\r\n\r\n", url);
    return label(text);
}

THREADED_TEST(https, verifies_the_chain_and_the_name)
{
    struct scene *scene = trusting_scene(loop, NULL);
    int port = serve_with(loop, CERTIFICATE(.names = "DNS:unix"));
    CHECK_EQ(fetch(scene, secure_url("127.0.0.1", port, "/"), NULL), -EACCES);
    CHECK_EQ(fetch(scene, secure_url("localhost", port, "/"), NULL), -EACCES);
    int stranger = serve_with(loop, CERTIFICATE(.names = LOOPBACK_NAMES, .is_self_signed = true));
    CHECK_EQ(fetch(scene, secure_url("127.0.0.1", stranger, "/"), NULL), -EACCES);
    CHECK_CONTAINS(scene->outcome.message, "GET https://127.0.0.1:");
    CHECK_EQ(server.requests, 0);
    CHECK_OK(fetch(scene, secure_url("UNIX", port, "/"), NULL));
    CHECK_STR(scene->outcome.body, "ok");
}

TEST(https, a_connection_is_kept_only_for_its_scheme_and_its_trust)
{
    struct scene *scene = trusting_scene(loop, NULL);
    const char *url = serve(loop);
    for (int i = 0; i < 3; i++)
        CHECK_OK(fetch(scene, url, NULL));
    CHECK_EQ(server.connections, 1);
    fetch(scene, url + strlen("https:"), NULL);
    CHECK(scene->outcome.status != 200);
    CHECK_EQ(server.requests, 3);

    /* One that is in use at the change isn't kept either. */
    start(scene, url, NULL);
    trust(scene->client, CERTIFICATE(.is_authority = true, .is_self_signed = true));
    CHECK_OK(await_done(scene));
    CHECK_EQ(fetch(scene, url, NULL), -EACCES);
}

TEST(https, a_context_that_failed_is_not_replaced_by_the_default)
{
    struct scene *scene = trusting_scene(loop, NULL);
    const char *url = serve(loop);
    CHECK_OK(fetch(scene, url, NULL));
    eddy_tls_options missing = {.size = sizeof missing, .trust_path = "/nonexistent/ca.pem"};
    CHECK_EQ(eddy_http_client_use_tls(scene->client, eddy_tls_client_context(&missing)), -ENOENT);
    CHECK_CONTAINS(eddy_last_error(), "ca.pem");
    CHECK(!eddy_http_fetch(scene->client, url, NULL, NULL, NULL));
    CHECK_CONTAINS(eddy_last_error(), "TLS context");
}

TEST(https, close_notify_is_needed_only_where_nothing_else_shows_the_end)
{
    static const struct {
        const char *reply;
        enum sequel afterwards;
        int error;
    } cases[] = {
        {"HTTP/1.1 200 OK\r\n\r\nok", ENDS, 0},
        {"HTTP/1.1 200 OK\r\n\r\nok", VANISHES, -EPROTO},
        {"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok", VANISHES, 0},
        {"HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nok", VANISHES, -EPROTO},
        {"", VANISHES, -ECONNRESET},
        {CHUNKED "2\r\nok\r\n0\r\n\r\n", VANISHES, 0},
    };
    struct scene *scene = trusting_scene(loop, NULL);
    const char *url = serve(loop);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        server.reply = cases[i].reply;
        server.afterwards = cases[i].afterwards;
        CHECK_EQ(fetch(scene, url, NULL), cases[i].error);
        CHECK_STR(scene->outcome.body, cases[i].error ? "" : "ok");
    }
}

TEST(https, a_redirect_to_http_needs_permission)
{
    struct scene *scene = trusting_scene(loop, NULL);
    const char *url = serve(loop);
    server.reply = redirect_to(loopback_url(scene->port, "/"));
    CHECK_EQ(fetch(scene, url, NULL), -EPERM);
    CHECK_CONTAINS(scene->outcome.message, "allows_insecure_redirects");
    CHECK(!is_readable(scene->listener));

    const char *const *headers = EDDY_HTTP_HEADERS("Cookie", "secret");
    start(scene, url, CALL(.allows_insecure_redirects = true, .headers = headers));
    int peer = accept_peer(loop, scene->listener);
    CHECK_LACKS(read_head(loop, peer), "secret");
    server.reply = OK_RESPONSE;
    write_text(peer, redirect_to(url));
    CHECK_OK(await_done(scene));
    CHECK_STR(scene->outcome.url, url);
    CHECK_LACKS(server.heard, "secret");
}

TEST(https, a_relative_redirect_stays_secure)
{
    struct scene *scene = trusting_scene(loop, CLIENT(.max_redirects = 1));
    const char *url = serve(loop);
    const char *locations[] = {"/", url + strlen("https:")};
    for (int i = 0; i < 2; i++) {
        server.reply = redirect_to(locations[i]);
        CHECK_EQ(fetch(scene, url, CALL(.headers = EDDY_HTTP_HEADERS("Cookie", "secret"))), -ELOOP);
        CHECK_STR(scene->outcome.url, url);
        CHECK_CONTAINS(server.heard, "secret");
    }
}

THREADED_TEST(https, has_its_own_usual_port)
{
    struct scene *scene = trusting_scene(loop, NULL);
    CHECK_EQ(fetch(scene, " HTTPS://Mock.invalid:443", NULL), -ENOENT);
    CHECK_STR(scene->outcome.url, "https://mock.invalid/");
    CHECK_EQ(fetch(scene, "https://mock.invalid:80", NULL), -ENOENT);
    CHECK_STR(scene->outcome.url, "https://mock.invalid:80/");
}

TEST(https, the_handshake_counts_as_connecting)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = trusting_scene(loop, CLIENT(.connect_timeout = EDDY_SEC(3)));
    start(scene, secure_url("127.0.0.1", scene->port, "/"), NULL);
    accept_peer(loop, scene->listener);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.error, -ETIMEDOUT);
    CHECK_EQ(eddy_now(loop), EDDY_SEC(3));
}

TEST_ONCE(https, survives_each_failed_allocation)
{
    bool did_fail = true;
    for (size_t successes = 0; did_fail; successes++) {
        eddy_loop *loop = eddy_loop_new(NULL);
        struct scene *scene = trusting_scene(loop, NULL);
        const char *url = serve(loop);
        fail_one_allocation(successes);
        if (eddy_http_fetch(scene->client, url, NULL, record_done, &scene->outcome))
            while (!scene->outcome.dones)
                eddy_tick(loop, EDDY_FOREVER);
        did_fail = stop_failing_allocations();
        bool has_succeeded = scene->outcome.dones && !scene->outcome.error;
        CHECK(has_succeeded || did_fail);
        CHECK_STR(scene->outcome.body, has_succeeded ? "ok" : "");
        eddy_loop_free(loop);
    }
}

/* Nobody else is given the port, but a server that asks for it can have it. */
static int hold_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = close_after_test(socket(AF_INET, SOCK_STREAM, 0));
    CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    CHECK_OK(bind(fd, (struct sockaddr *)&address, sizeof address));
    CHECK_OK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    return ntohs(address.sin_port);
}

/* The example has default options, and a process of its own for the default context. */
TEST_ONCE(https, http_get_fetches_from_nginx)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples weren't built");
    const struct certificate *certificate = loopback_certificate();
    int port = hold_port();
    char directives[1024];
    snprintf(directives, sizeof directives,
             "listen 127.0.0.1:%d ssl; ssl_certificate %s; ssl_certificate_key %s;"
             "location /moved { return 301 /large; }",
             port, certificate->chain_file, certificate->key_file);
    struct service nginx = start_nginx(directives);
    static char content[2000000];
    for (size_t i = 0; i < sizeof content; i++)
        content[i] = (char)(i % 251);
    add_service_file(&nginx, "large", content, sizeof content);
    const char *program = build_path("examples/http_get");
    const char *url = secure_url("127.0.0.1", port, "/moved");

    CHECK_OK(setenv("SSL_CERT_FILE", test_authority()->chain_file, 1));
    output_of(ARGV("sh", "-c", "\"$0\" \"$1\" | cmp - \"$2/large\"", program, url, nginx.folder));
    CHECK_OK(unsetenv("SSL_CERT_FILE"));
    struct program_result refused = run_program(ARGV(program, url));
    CHECK_EQ(refused.status, 1);
    CHECK_CONTAINS(refused.output, "certificate");
    stop_service(&nginx);
}
