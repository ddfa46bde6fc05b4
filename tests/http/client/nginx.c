/* The client, and the http_get example, against a real nginx. */
#include "peer.h"

#include <stdio.h>

static const char directives[] =
    "keepalive_requests 3; client_max_body_size 4m;"
    "location /count { return 200 $connection_requests; }"
    "location /moved { return 301 /hello; }"
    "location /hello { return 200 'Hello'; }"
    "location /chunks { sub_filter_types *; sub_filter a b; return 200 'a-c'; }"
    "location /files { dav_methods PUT DELETE; create_full_put_path on; }";

static const struct outcome *fetch(struct scene *scene, const char *path,
                                   const eddy_http_call_options *options)
{
    start_call(scene, path, options, NULL);
    CHECK_OK(eddy_run(scene->loop));
    CHECK_STR(scene->outcome.message, "");
    CHECK_EQ(scene->outcome.dones, 1);
    return &scene->outcome;
}

TEST(nginx, answers_on_kept_connections)
{
    struct service nginx = start_nginx(directives);
    struct scene *scene = set_plain_scene(loop, NULL);
    scene->port = nginx.port;
    for (int i = 0; i < 5; i++)
        trace("%s", fetch(scene, "/count", NULL)->body);
    CHECK_TRACE("1 2 3 1 2");
    CHECK_STR(fetch(scene, "/moved", NULL)->body, "Hello");
    CHECK_STR(fetch(scene, "/chunks", NULL)->body, "b-c");
    CHECK_EQ(fetch(scene, "/hello", CALL(.method = "HEAD"))->size, 0);
    CHECK_EQ(fetch(scene, "/missing", NULL)->status, 404);

    struct outcome outcomes[50] = {{0}};
    for (int i = 0; i < 50; i++)
        CHECK(eddy_http_fetch(scene->client, loopback_url(nginx.port, "/moved"), NULL, record_done,
                              &outcomes[i]));
    CHECK_OK(eddy_run(loop));
    for (int i = 0; i < 50; i++)
        CHECK_STR(outcomes[i].body, "Hello");
    stop_service(&nginx);
}

static char content[2000000];
static size_t uploaded;

static void fill_content(void)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof content; i++)
        content[i] = (char)random_below(&seed, 256);
}

static void upload(eddy_http_call *call, void *arg)
{
    while (uploaded < sizeof content) {
        uploaded += 10000;
        if (eddy_http_call_write(call, content + uploaded - 10000, 10000) != 0)
            return;
    }
    CHECK_OK(eddy_http_call_end(call));
}

static void compare(eddy_http_call *call, const char *data, size_t size, void *arg)
{
    struct outcome *outcome = arg;
    CHECK(memcmp(data, content + outcome->size, size) == 0);
    outcome->size += size;
}

TEST(nginx, takes_and_gives_large_bodies)
{
    struct service nginx = start_nginx(directives);
    struct scene *scene = set_plain_scene(loop, NULL);
    scene->port = nginx.port;
    fill_content();
    upload(start_call(scene, "/files/a",
                      CALL(.method = "PUT", .headers = EDDY_HTTP_HEADERS("Expect", "100-continue"),
                           .streams_body = true),
                      HANDLERS(.drain = upload)),
           NULL);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.status, 201);
    start_call(scene, "/files/a", NULL, HANDLERS(.data = compare));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.size, sizeof content);

    const eddy_http_call_options *put =
        CALL(.method = "PUT", .body = content, .body_size = sizeof content / 2);
    CHECK_EQ(fetch(scene, "/files/a", put)->status, 204);
    CHECK_EQ(fetch(scene, "/files/a", NULL)->size, sizeof content / 2);
    CHECK_EQ(fetch(scene, "/files/a", CALL(.method = "DELETE"))->status, 204);
    stop_service(&nginx);
}

static const char *http_get(void)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples weren't built");
    return build_path("examples/http_get");
}

TEST(http_get, writes_the_body)
{
    const char *program = http_get();
    struct service nginx = start_nginx(directives);
    CHECK_STR(output_of(ARGV(program, loopback_url(nginx.port, "/moved"))), "Hello");

    fill_content();
    add_service_file(&nginx, "large", content, sizeof content);
    static const char script[] = "cd \"$2\" && \"$0\" \"$1\" | cmp - large && "
                                 "\"$0\" \"$1\" >copy && cmp copy large";
    CHECK_STR(output_of(ARGV("sh", "-c", script, program, loopback_url(nginx.port, "/large"),
                             nginx.folder)),
              "");
    stop_service(&nginx);
}

static void check_failure(const char *url, const char *cause)
{
    struct program_result result =
        run_program(ARGV("sh", "-c", "exec \"$0\" \"$1\" >/dev/null", http_get(), url));
    CHECK_EQ(result.status, 1);
    CHECK_CONTAINS(result.output, cause);
}

TEST(http_get, reports_errors_on_standard_error)
{
    require_socket_errors(loop);
    check_failure(loopback_url(refusing_port(), "/"), "refused");
    struct service nginx = start_nginx(directives);
    check_failure(loopback_url(nginx.port, "/missing"), "404 Not Found");
    stop_service(&nginx);
}
