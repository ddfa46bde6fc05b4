/* The example servers, with socat and plain sockets as their clients. */
#include "peer.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

struct example {
    struct program program;
    int port;
    char address[32];
};

static struct example start_example(const char *name, const char *target)
{
    if (access(build_path(name), X_OK) < 0)
        skip_test("the examples aren't built");
    struct example example = {.program = start_program(ARGV(build_path(name), "0", target))};
    char line[128] = "";
    for (size_t at = 0; !strchr(line, '\n'); at++)
        CHECK(at < sizeof line - 1 && read(example.program.output, line + at, 1) == 1);
    CHECK_CONTAINS(line, "listening on 127.0.0.1:");
    example.port = (int)strtol(strchr(line, ':') + 1, NULL, 10);
    snprintf(example.address, sizeof example.address, "127.0.0.1:%d", example.port);
    return example;
}

static void stop_example(const struct example *example)
{
    CHECK_OK(kill(example->program.pid, SIGTERM));
    struct program_result result = finish_program(example->program);
    CHECK_STR(result.output, "");
    CHECK_EQ(result.status, 128 + SIGTERM);
}

static void require_socat(void)
{
    if (run_program(ARGV("sh", "-c", "command -v socat")).status)
        skip_test("socat isn't installed");
}

static void check_echo_with_socat(const struct example *example)
{
    const char *script = "[ \"$(seq 400000 | socat -t 20 - \"TCP:$0\" | cksum)\" = "
                         "\"$(seq 400000 | cksum)\" ] && echo same";
    CHECK_STR(output_of(ARGV("sh", "-c", script, example->address)), "same\n");
}

TEST(examples, the_echo_server_echoes_directly_and_through_the_proxy)
{
    require_socat();
    struct example echo = start_example("examples/echo_server", NULL);
    struct example proxy = start_example("examples/tcp_proxy", echo.address);
    check_echo_with_socat(&echo);
    check_echo_with_socat(&proxy);

    struct program_result second =
        run_program(ARGV(build_path("examples/echo_server"), echo.address));
    CHECK_EQ(second.status, 1);
    CHECK_CONTAINS(second.output, echo.address);
    stop_example(&proxy);
    stop_example(&echo);
}

TEST(examples, the_multicore_server_echoes)
{
    require_socat();
    struct example server = start_example("examples/multicore_server", NULL);
    for (int i = 0; i < 3; i++)
        check_echo_with_socat(&server);
    stop_example(&server);
}

static const char *next_text(int fd)
{
    await_fd(fd, POLLIN);
    return read_text(fd);
}

TEST(examples, the_chat_server_passes_whole_lines_to_the_others)
{
    struct example server = start_example("examples/chat_server", NULL);
    int first = connect_to_loopback(server.port);
    CHECK_STR(next_text(first), "You are number 1.\n");
    int second = connect_to_loopback(server.port);
    CHECK_STR(next_text(second), "You are number 2.\n");
    write_text(first, "hel");
    write_text(first, "lo\r\n");
    CHECK_STR(next_text(second), "1: hello\n");
    write_text(second, "hi\n");
    CHECK_STR(next_text(first), "2: hi\n");
    stop_example(&server);
}

TEST(examples, the_rate_limit_slows_an_echo_and_loses_none_of_it)
{
    struct example server = start_example("examples/rate_limit", "200000");
    int client = connect_to_loopback(server.port);
    await_fd(client, POLLOUT);
    eddy_ns start = real_now();
    CHECK_EQ(write(client, pattern(0), 45000), 45000);
    CHECK_OK(shutdown(client, SHUT_WR));
    size_t received = 0;
    do
        await_fd(client, POLLIN);
    while (read_pattern(client, &received));
    CHECK_EQ(received, 45000);
    CHECK_GE(real_now() - start, EDDY_MS(200));
    stop_example(&server);
}
