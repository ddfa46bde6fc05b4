/* The netcat example, from a shell. */
#include "../process/ptys.h"
#include "rig.h"

#if HAVE_TLS
#include "support/certificates.h"
#endif

#include <poll.h>
#include <signal.h>
#include <stdlib.h>

static struct program server;

static const char *netcat(void)
{
    static char path[512];
    snprintf(path, sizeof path, "%s", build_path("examples/netcat"));
    if (access(path, X_OK) < 0)
        skip_test("the examples aren't built");
    return path;
}

/* Returns the address that it prints. */
static const char *start_server(const char *const argv[])
{
    static char line[256];
    netcat();
    server = start_program(argv);
    for (size_t at = 0; !strchr(line, '\n'); at++)
        CHECK(at < sizeof line - 1 && read(server.output, line + at, 1) == 1);
    CHECK_CONTAINS(line, "listening on ");
    *strchr(line, '\n') = '\0';
    return line + strlen("listening on ");
}

static void stop_server(void)
{
    CHECK_OK(kill(server.pid, SIGTERM));
    CHECK_EQ(finish_program(server).status, 128 + SIGTERM);
}

static void check_files_and_pipes(const char *address, const char *option)
{
    const char *script = "set -e; cd \"$(mktemp -d)\"; trap 'rm -r \"$PWD\"' EXIT\n"
                         "seq 200000 >in\n"
                         "\"$0\" $2 \"$1\" <in >out; cmp in out\n"
                         "cat in | { \"$0\" \"$1\" $2; echo $? >status; } | cmp in -; cat status\n"
                         "\"$0\" $2 \"$1\" </dev/null\n";
    CHECK_STR(output_of(ARGV("sh", "-c", script, netcat(), address, option)), "0\n");
}

TEST(netcat, copies_files_and_pipes_through_a_server_on_every_core)
{
    (void)loop;
    char address[EDDY_ADDRESS_SIZE];
    const char *path = scratch_path();
    snprintf(address, sizeof address, "unix:%s", path);
    check_files_and_pipes(start_server(ARGV(build_path("examples/multicore_server"), address)), "");
    stop_server();
    CHECK_OK(unlink(path));
    remove_scratch_folder();
}

TEST(netcat, works_on_a_terminal)
{
    (void)loop;
    int port = 0, listener = listen_on_loopback(&port);
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", port);
    struct pty pty = open_pty();
    pid_t shell = start_on_terminal(
        pty, ARGV("sh", "-c", "\"$0\" \"$1\"; echo \"status $?\"; read -r _", netcat(), address));
    await_fd(listener, POLLIN);
    int peer = accept(listener, NULL, NULL);
    write_text(pty.master, "typed\n\004");
    CHECK_STR(next_text(loop, peer), "typed\n");
    CHECK_STR(next_text(loop, peer), "");
    write_text(peer, "answer\n");
    close(peer);
    CHECK_CONTAINS(await_on_screen(pty, "status 0"), "answer");
    write_text(pty.master, "\n");
    CHECK_EQ(wait_for_child(shell), 0);
}

TEST(netcat, fails_unless_both_directions_end_cleanly)
{
    require_socket_errors(loop);
    int port = 0, listener = listen_on_loopback(&port);
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", port);
    const char *const scripts[] = {"echo hi | \"$0\" \"$1\"", "echo hi | \"$0\" \"$1\" >/dev/full"};
    for (int i = 0; i < (access("/dev/full", W_OK) == 0 ? 2 : 1); i++) {
        struct program program = start_program(ARGV("sh", "-c", scripts[i], netcat(), address));
        await_fd(listener, POLLIN);
        int peer = accept(listener, NULL, NULL);
        CHECK_STR(next_text(loop, peer), "hi\n");
        write_text(peer, "partial");
        if (i)
            close(peer);
        else
            reset_connection(close_after_test(peer));
        struct program_result result = finish_program(program);
        CHECK_EQ(result.status, 1);
        CHECK_CONTAINS(result.output, "netcat: ");
        CHECK_CONTAINS(result.output, i ? strerror(ENOSPC) : "partial");
    }
    snprintf(address, sizeof address, "127.0.0.1:%d", refusing_port());
    struct program_result result = run_program(ARGV("sh", "-c", scripts[0], netcat(), address));
    CHECK_EQ(result.status, 1);
    CHECK_CONTAINS(result.output, address);
    CHECK_EQ(run_program(ARGV(netcat(), "--tls")).status, 2);
}

TEST_ONCE(netcat, speaks_tls_to_a_server_that_it_trusts)
{
#if HAVE_TLS
    const struct certificate *own = loopback_certificate();
    const char *address =
        start_server(ARGV(build_path("examples/tls_echo"), "0", own->chain_file, own->key_file));
    struct program_result result =
        run_program(ARGV("sh", "-c", "echo hi | \"$0\" --tls \"$1\"", netcat(), address));
    CHECK_EQ(result.status, 1);
    CHECK_CONTAINS(result.output, "certificate");
    setenv("SSL_CERT_FILE", test_authority()->chain_file, 1);
    check_files_and_pipes(address, "--tls");
    stop_server();
#else
    skip_test("TLS isn't built");
#endif
}
