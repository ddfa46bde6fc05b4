/* Other programs as peers, and the examples. */
#include "rig.h"

#include "services/service.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>

struct running {
    struct program program;
    char port[8], address[32];
};

static void require(const char *tool)
{
    if (run_program(ARGV("sh", "-c", "command -v \"$0\"", tool)).status)
        skip_test("%s isn't installed", tool);
}

/* Reads the program's output up to the line that says where it listens. */
static struct running start_listening(const char *const argv[])
{
    struct running running = {.program = start_program(argv)};
    char line[256], *at;
    do {
        size_t size = 0;
        while (!size || line[size - 1] != '\n')
            CHECK(size < sizeof line - 1 && read(running.program.output, &line[size++], 1) == 1);
        line[size - 1] = '\0';
    } while (!(at = strstr(line, "127.0.0.1:")));
    snprintf(running.address, sizeof running.address, "%.31s", at);
    snprintf(running.port, sizeof running.port, "%.7s", strchr(at, ':') + 1);
    return running;
}

static const char *stop(const struct running *running)
{
    CHECK_OK(kill(running->program.pid, SIGTERM));
    return finish_program(running->program).output;
}

static struct running start_example(const char *name, const struct certificate *certificate)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples weren't built");
    return start_listening(
        ARGV(build_path(name), "0", certificate->chain_file, certificate->key_file));
}

static const char *run_python(const char *mode, const char *port)
{
    return output_of(ARGV("python3", source_path("tests/tls/peer.py"), mode, port,
                          test_authority()->chain_file));
}

TEST_ONCE(tls_echo, serves_gnutls)
{
    require("gnutls-cli");
    struct running echo = start_example("examples/tls_echo", loopback_certificate());
    static const char script[] = "echo hello | gnutls-cli --logfile /dev/null --x509cafile \"$0\" "
                                 "--priority \"NORMAL:-VERS-ALL:+VERS-$2\" -p \"$1\" 127.0.0.1";
    const char *root = test_authority()->chain_file;
    CHECK_STR(output_of(ARGV("sh", "-c", script, root, echo.port, "TLS1.2")), "hello\n");
    CHECK_STR(output_of(ARGV("sh", "-c", script, root, echo.port, "TLS1.3")), "hello\n");
    CHECK_STR(stop(&echo), "");
}

TEST_ONCE(tls_echo, serves_python)
{
    require("python3");
    struct running echo = start_example("examples/tls_echo", loopback_certificate());
    CHECK_STR(run_python("client", echo.port),
              "TLSv1.2 full\nTLSv1.2 resumed\nTLSv1.3 full\nTLSv1.3 resumed\n");
    CHECK_STR(stop(&echo), "");
}

TEST_ONCE(tls_echo, says_what_is_wrong)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples weren't built");
    struct program_result result =
        run_program(ARGV(build_path("examples/tls_echo"), "0", loopback_certificate()->chain_file,
                         test_authority()->key_file));
    CHECK_EQ(result.status, 1);
    CHECK_CONTAINS(result.output, "doesn't match");
}

TEST_ONCE(https_hello, serves_curl)
{
    require("curl");
    struct running hello = start_example("examples/https_hello", loopback_certificate());
    char url[64];
    snprintf(url, sizeof url, "https://%s/", hello.address);
    CHECK_STR(output_of(ARGV("curl", "-q", "-sS", "--noproxy", "*", "--cacert",
                             test_authority()->chain_file, "-w", " %{num_connects} ", url, url)),
              "Hello, World! 1 Hello, World! 0 ");
    CHECK_STR(output_of(ARGV("curl", "-q", "-sS", "--noproxy", "*", hello.address)),
              "This port speaks TLS: use https://.\r\n");
    stop(&hello);
}

TEST_ONCE(https_hello, serves_s_client)
{
    require("openssl");
    struct running hello = start_example("examples/https_hello", loopback_certificate());
    static const char script[] =
        "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | openssl s_client -quiet "
        "-verify_return_error -verify_ip 127.0.0.1 -CAfile \"$0\" -connect \"$1\"";
    const char *output =
        output_of(ARGV("sh", "-c", script, test_authority()->chain_file, hello.address));
    CHECK_CONTAINS(output, "Hello, World!");
    CHECK_LACKS(output, "error");
    stop(&hello);
}

TEST_ONCE(https_hello, shows_sslscan_nothing_weak)
{
    require("sslscan");
    struct running hello = start_example("examples/https_hello",
                                         CERTIFICATE(.names = LOOPBACK_NAMES, .rsa_bits = 2048));
    const char *report = output_of(ARGV("sslscan", "--xml=-", hello.address));
    size_t ciphers = 0, versions = 0;
    for (const char *at = report; (at = strchr(at, '<')); at++) {
        char tag[512];
        snprintf(tag, sizeof tag, "%.*s", (int)strcspn(at, ">"), at);
        if (strstr(tag, "<cipher ")) {
            ciphers++;
            CHECK(strstr(tag, "\"TLS_") || strstr(tag, "\"ECDHE-"));
            CHECK(strstr(tag, "GCM") || strstr(tag, "POLY1305"));
        } else if (strstr(tag, "<protocol ") && strstr(tag, "enabled=\"1\"")) {
            versions++;
            CHECK(strstr(tag, "\"1.2\"") || strstr(tag, "\"1.3\""));
        } else if (strstr(tag, "<renegotiation ") || strstr(tag, "<compression ")) {
            CHECK_CONTAINS(tag, "supported=\"0\"");
        }
        CHECK_LACKS(tag, "vulnerable=\"1\"");
    }
    CHECK_EQ(versions, 2);
    CHECK_GE(ciphers, 4);
    stop(&hello);
}

static void note_resumption(eddy_stream *stream, void *arg)
{
    trace("%s", eddy_tls_is_resumed(stream) ? "resumed" : "full");
}

/* Asks twice, to see a session resumed. The server must end with close_notify. */
static void ask_twice(const char *address, const char *request, const char *answer)
{
    eddy_stream_handlers handlers = recording;
    handlers.connect = note_resumption;
    handlers.end = NULL;
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_tls_context *context = client_context(loop, NULL);
    for (int i = 0; i < 2; i++) {
        struct record seen = {0};
        CHECK_OK(eddy_stream_printf(eddy_tls_connect(loop, address, context,
                                                     CONNECT(.server_name = "localhost"), &handlers,
                                                     &seen),
                                    "%s", request));
        RUN_UNTIL(loop, seen.closes);
        CHECK_STR(seen.message, "");
        CHECK_CONTAINS(seen.text, answer);
    }
    CHECK_TRACE("full resumed");
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(client, talks_to_s_server)
{
    require("openssl");
    const struct certificate *certificate = loopback_certificate();
    struct running server =
        start_listening(ARGV("openssl", "s_server", "-accept", "127.0.0.1:0", "-rev", "-cert",
                             certificate->chain_file, "-key", certificate->key_file));
    ask_twice(server.address, "hello\nCLOSE\n", "olleh");
    stop(&server);
}

TEST_ONCE(client, talks_to_python)
{
    require("python3");
    const struct certificate *certificate = loopback_certificate();
    struct running server =
        start_listening(ARGV("python3", source_path("tests/tls/peer.py"), "server",
                             certificate->chain_file, certificate->key_file));
    ask_twice(server.address, "hello", "HELLO");
    CHECK_EQ(finish_program(server.program).status, 0);
}

TEST_ONCE(client, talks_to_nginx)
{
    const struct certificate *certificate = loopback_certificate();
    const char *path = save_text("%s", "");
    CHECK_OK(unlink(path));
    char address[128], directives[1024];
    snprintf(address, sizeof address, "unix:%s", path);
    snprintf(directives, sizeof directives,
             "listen %s ssl; ssl_certificate %s; ssl_certificate_key %s; return 200 Hello;",
             address, certificate->chain_file, certificate->key_file);
    struct service nginx = start_nginx(directives);
    /* Its port listens before its path does, but it only answers once both do. */
    int probe = connect_to_loopback(nginx.port);
    await_fd(probe, POLLOUT);
    write_text(probe, "GET / HTTP/1.0\r\n\r\n");
    await_fd(probe, POLLIN);
    CHECK_OK(close(probe));
    ask_twice(address, "GET / HTTP/1.0\r\n\r\n", "Hello");
    stop_service(&nginx);
}
