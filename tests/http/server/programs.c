/* The example servers, as curl sees them, directly and through nginx. */
#include "rig.h"

#include "services/service.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define CURL(...) output_of(ARGV("curl", "-q", "--silent", "--show-error", "-m", "20", __VA_ARGS__))

struct example {
    struct program program;
    int port;
};

static void require(const char *program, const char *version_option)
{
    if (run_program(ARGV(program, version_option)).status != 0)
        skip_test("%s isn't installed", program);
}

static struct example start_example(const char *path)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples aren't built");
    require_no_filters("curl and the examples");
    require("curl", "--version");
    unset_proxy_variables();
    struct example example = {.program = start_program(ARGV(build_path(path), "0"))};
    char line[128] = "";
    for (size_t size = 0; !strchr(line, '\n'); size++)
        CHECK(size + 1 < sizeof line && read(example.program.output, line + size, 1) == 1);
    CHECK_CONTAINS(line, "Listening on http://127.0.0.1:");
    example.port = (int)strtol(strrchr(line, ':') + 1, NULL, 10);
    return example;
}

static int stop_example(struct example example)
{
    CHECK_OK(kill(example.program.pid, SIGTERM));
    struct program_result result = finish_program(example.program);
    CHECK_STR(result.output, "");
    return result.status;
}

TEST(examples, counter_counts_on_one_connection)
{
    struct example counter = start_example("examples/http_counter");
    const char *url = loopback_url(counter.port, "/");
    CHECK_STR(CURL("-w", "%{num_connects}\n", url, url),
              "This is request number 1.\n1\nThis is request number 2.\n0\n");

    struct program_result second = run_program(ARGV(build_path("examples/http_counter"), url + 7));
    CHECK_EQ(second.status, 1);
    CHECK_CONTAINS(second.output, url + 7);
    CHECK_EQ(stop_example(counter), 128 + SIGTERM);
}

TEST(examples, hello_greets_any_version)
{
    struct example hello = start_example("examples/http_hello");
    const char *url = loopback_url(hello.port, "/");
    CHECK_STR(CURL("-w", " %{content_type}", url), "Hello, World! text/plain");
    CHECK_STR(CURL("--http1.0", url), "Hello, World!");
    CHECK_STR(CURL("-H", "Connection: Upgrade", "-H", "Upgrade: h2c", url), "Hello, World!");
    CHECK_CONTAINS(CURL("--head", url), "Content-Length: 13\r\n");
    CHECK_EQ(stop_example(hello), 128 + SIGTERM);
}

static void check_echo(int port)
{
    const char *url = loopback_url(port, "/");
    CHECK_STR(CURL("-X", "PATCH", "-d", "abc", url), "abc");
    CHECK_STR(CURL("-H", "Transfer-Encoding: chunked", "-d", "abc", url), "abc");
    CHECK_STR(CURL("-w", "%{http_code}", url), "200");

    const char *body = repeated("", "0123456789abcdef", 1 << 17, "");
    char file[32];
    int fd = open_temporary_file(body);
    snprintf(file, sizeof file, "@/dev/fd/%d", close_after_test(dup(fd)));
    CHECK_STR(CURL("-H", "Expect: 100-continue", "--data-binary", file, "-o", "/dev/null", "-w",
                   "%{http_code} %{size_download}", url),
              "200 2097152");
}

TEST(examples, echo_returns_the_body)
{
    struct example echo = start_example("examples/http_echo");
    check_echo(echo.port);
    CHECK_EQ(stop_example(echo), 128 + SIGTERM);
}

TEST_ONCE(examples, echo_takes_a_huge_body_from_a_client_that_reads_last)
{
    struct example echo = start_example("examples/http_echo");
    int client = connect_to_loopback(echo.port);
    await_fd(client, POLLOUT);
    write_text(client, HEAD_OF("PUT /") "Connection: close\r\nContent-Length: 100000000\r\n\r\n");
    static char bytes[1 << 18];
    for (size_t left = 100000000; left; await_fd(client, POLLOUT)) {
        ssize_t sent = write(client, bytes, left < sizeof bytes ? left : sizeof bytes);
        CHECK_GE(sent, 1);
        left -= (size_t)sent;
    }
    size_t heard = 0;
    for (ssize_t got = 1; got; heard += (size_t)got) {
        await_fd(client, POLLIN);
        CHECK_GE(got = read(client, bytes, sizeof bytes), 0);
    }
    CHECK(heard > 100000000 && heard < 100000200);
    CHECK_EQ(stop_example(echo), 128 + SIGTERM);
}

TEST(examples, echo_works_behind_nginx)
{
    struct example echo = start_example("examples/http_echo");
    char directives[512];
    snprintf(directives, sizeof directives,
             "client_max_body_size 0; proxy_request_buffering off; proxy_buffering off;"
             "location /old { proxy_pass http://127.0.0.1:%d; }"
             "location / { proxy_pass http://127.0.0.1:%d; proxy_http_version 1.1;"
             " proxy_set_header Connection \"\"; }",
             echo.port, echo.port);
    struct service nginx = start_nginx(directives);
    check_echo(nginx.port);
    CHECK_STR(CURL("-d", "abc", loopback_url(nginx.port, "/old")), "abc");
    stop_service(&nginx);
    CHECK_EQ(stop_example(echo), 128 + SIGTERM);
}

TEST(examples, events_stream_until_a_signal)
{
    struct example events = start_example("examples/http_events");
    rig.loop = loop;
    int clients[2];
    for (int i = 0; i < 2; i++) {
        clients[i] = connect_to_loopback(events.port);
        await_fd(clients[i], POLLOUT);
        say(clients[i], GET("/"));
        await_fd(clients[i], POLLIN);
        const char *start = read_text(clients[i]);
        CHECK_CONTAINS(start, "Content-Type: text/event-stream\r\n");
        CHECK_CONTAINS(start, "\r\ndata: tick 1\n\n\r\n");
    }
    close(clients[0]);
    CHECK_EQ(stop_example(events), 0);
}
