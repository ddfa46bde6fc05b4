/* The examples that join eddy to other people's libraries. */
#include "services/service.h"
#include "support/test.h"

#include <stdio.h>

static const char *example(const char *name, bool is_built)
{
    if (!is_built)
        skip_test("%s wasn't built", name);
    return build_path(name);
}

#define CURL_MULTI  example("examples/curl_multi", HAVE_CURL_MULTI)
#define REDIS_ASYNC example("examples/redis_async", HAVE_REDIS_ASYNC)
#define GLIB_EMBED  example("examples/glib_embed", HAVE_GLIB_EMBED)

static void check_line(const char *output, const char *status, const char *url, const char *note)
{
    char line[256];
    snprintf(line, sizeof line, "%s %s (%s", status, url, note);
    const char *found = strstr(output, line);
    CHECK_CONTAINS(output, line);
    CHECK(found && (found == output || found[-1] == '\n'));
}

TEST(curl_multi, prints_a_line_for_each_url)
{
    const char *program = CURL_MULTI;
    unset_proxy_variables();
    struct service nginx = start_nginx("location /tea { return 418 'short'; }");
    static const char large[3000000];
    add_service_file(&nginx, "large", large, sizeof large);
    const char *large_url = loopback_url(nginx.port, "/large");
    const char *tea_url = loopback_url(nginx.port, "/tea");
    const char *missing_url = loopback_url(nginx.port, "/missing");

    const char *output = output_of(ARGV(program, large_url, tea_url, missing_url));
    check_line(output, "200", large_url, "3000000 bytes)\n");
    check_line(output, "418", tea_url, "5 bytes)\n");
    check_line(output, "404", missing_url, "");
    stop_service(&nginx);
}

TEST(curl_multi, reports_a_refused_connection)
{
    unset_proxy_variables();
    const char *url = loopback_url(refusing_port(), "/");
    struct program_result result = run_program(ARGV(CURL_MULTI, url));
    CHECK_EQ(result.status, 1);
    check_line(result.output, "000", url, "");
}

static const char *number_text(int number)
{
    static char text[16];
    snprintf(text, sizeof text, "%d", number);
    return text;
}

TEST(redis_async, prints_replies_in_order)
{
    const char *program = REDIS_ASYNC;
    struct service redis = start_redis();
    const char *port = number_text(redis.port);
    CHECK_STR(output_of(ARGV(program, port, "SET text 100%s", "GET text", "INCR n", "GET none",
                             "RPUSH list a b", "LRANGE list 0 -1")),
              "OK\n100%s\n1\n(nil)\n2\na\nb\n");

    struct program_result result = run_program(ARGV(program, port, "INCR text"));
    CHECK_EQ(result.status, 1);
    CHECK_CONTAINS(result.output, "not an integer");
    stop_service(&redis);
}

TEST(redis_async, reports_a_refused_connection)
{
    require_socket_errors(loop);
    struct program_result result =
        run_program(ARGV(REDIS_ASYNC, number_text(refusing_port()), "PING"));
    CHECK_EQ(result.status, 1);
    CHECK_CONTAINS(result.output, "refused");
}

static bool can_embed(eddy_loop *loop)
{
    eddy_ns timeout = 0;
    return eddy_embed_prepare(loop, &timeout) != -ENOTSUP;
}

TEST(glib_embed, both_loops_take_turns)
{
    const char *program = GLIB_EMBED;
    if (!can_embed(loop)) {
        struct program_result result = run_program(ARGV(program));
        CHECK_EQ(result.status, 1);
        CHECK_CONTAINS(result.output, eddy_last_error());
        skip_test("%s can't be embedded", eddy_loop_backend(loop));
    }
    CHECK_STR(output_of(ARGV(program)), "GLib timeout 1\neddy reader 1\neddy timer 1\n"
                                        "GLib timeout 2\neddy reader 2\neddy timer 2\n"
                                        "GLib timeout 3\neddy reader 3\neddy timer 3\n");
}
