/* The answer's headers, a request's life, failures, and the example. */
#include "site.h"

#include "services/service.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

THREADED_TEST(answers, have_a_type_and_validators)
{
    open_site(loop);
    const char *answer = ask("HEAD", "/a.txt?x", "");
    CHECK_CONTAINS(answer, "\r\nLast-Modified: ");
    CHECK_CONTAINS(answer,
                   " GMT\r\nContent-Type: text/plain; charset=utf-8\r\nAccept-Ranges: bytes\r\n");
    CHECK_CONTAINS(answer, "\r\nContent-Length: 10\r\n");
    CHECK_STR(strstr(answer, "\r\n\r\n"), "\r\n\r\n");
    put_text("site/B.PNG", "");
    put_text("site/png", "");
    CHECK_CONTAINS(ask("GET", "/B.PNG", ""), "Content-Type: image/png\r\n");
    CHECK_CONTAINS(ask("GET", "/png", ""), "Content-Type: application/octet-stream\r\n");
    folder_options.types = EDDY_HTTP_HEADERS(".txt", "text/own");
    folder_options.cache_control = "";
    CHECK_CONTAINS(ask("GET", "/a.txt", ""), "Content-Type: text/own\r\n");
    CHECK_LACKS(ask("GET", "/a.txt", ""), "Cache-Control");
    CHECK_CONTAINS(ask("DELETE", "/a.txt", ""), " 405 Method Not Allowed\r\nAllow: GET, HEAD\r\n");
    leave_scratch_folder();
}

static void fall_back(eddy_http_request *request, eddy_http_response *response, void *path)
{
    eddy_http_add_header(response, "Fallen", "back");
    CHECK_OK(eddy_http_serve_folder(
        request, "site", &(eddy_http_folder_options){sizeof folder_options, .path = path}));
}

THREADED_TEST(answers, to_a_missing_file_can_be_the_programs)
{
    open_site(loop);
    folder_options.missing = fall_back;
    folder_options.arg = label("/a.txt");
    CHECK_CONTAINS(ask("GET", "/none", ""), " 200 OK\r\nFallen: back\r\n");
    CHECK_STR(body_of("/.env", ""), "0123456789");
    CHECK_LACKS(ask("GET", "/a.txt", ""), "Fallen");
    leave_scratch_folder();
}

static void fall_back_as_page(eddy_http_request *request, eddy_http_response *response, void *path)
{
    eddy_http_add_header(response, "content-type", "text/html");
    eddy_http_add_header(response, "Cache-Control", "max-age=60");
    eddy_http_add_header(response, "ETag-Note", "1");
    fall_back(request, response, path);
}

THREADED_TEST(answers, do_not_repeat_the_programs_headers)
{
    open_site(loop);
    folder_options.missing = fall_back_as_page;
    folder_options.arg = label("/a.txt");
    const char *answer = ask("GET", "/none", "");
    CHECK_CONTAINS(answer, "content-type: text/html\r\nCache-Control: max-age=60\r\n");
    CHECK_CONTAINS(answer, "\r\nETag: ");
    CHECK_LACKS(answer, "text/plain");
    CHECK_LACKS(answer, "no-cache");
    leave_scratch_folder();
}

static void await_gate(void *gate)
{
    while (sem_wait(gate) < 0)
        continue;
}

/* Keeps every look-up waiting, as a slow disk would. */
static void block_pool(eddy_loop *loop, sem_t *gate)
{
    CHECK_OK(sem_init(gate, 0, 0));
    CHECK_OK(eddy_set_job_threads(loop, 1));
    CHECK(eddy_add_job(loop, await_gate, NULL, gate));
}

THREADED_TEST(lookups, hold_up_nothing_and_outlive_their_clients)
{
    sem_t gate;
    open_site(loop);
    block_pool(loop, &gate);
    put_text("site/large", repeated("", "-", 40000, "end"));
    int clients[3];
    for (size_t i = 0; i < 3; i++)
        clients[i] = client_saying("");
    for (size_t i = 0; i < 3; i++)
        say_unseen(clients[i], GET("/large"));
    CHECK(is_silent(clients[0]));
    reset(clients[1]);
    CHECK_CONTAINS(ask("POST", "/", ""), " 405 ");
    sem_post(&gate);
    CHECK_CONTAINS(hear_until(clients[0], "-end"), "Content-Length: 40003\r\n");
    CHECK_CONTAINS(hear_until(clients[2], "-end"), "Content-Length: 40003\r\n");
    leave_scratch_folder();
}

THREADED_TEST(lookups, end_with_their_loop)
{
    sem_t gate;
    enter_scratch_folder();
    serve(loop, keep, NULL);
    block_pool(loop, &gate);
    for (int i = 1; i <= 2; i++) {
        client_saying(GET("/a"));
        SETTLE_UNTIL(rig.requests == i);
        CHECK_OK(eddy_http_serve_folder(rig.request, ".", NULL));
    }
    CHECK_CONTAINS(dump_of(loop), "GET /a");
    sem_post(&gate);
    CHECK_NE(eddy_loop_free(loop), -EBUSY);
    leave_scratch_folder();
}

THREADED_TEST(failures, of_an_allocation_leak_nothing_and_drop_no_part)
{
    require_no_filters("a count of allocations");
    open_site(loop);
    static const char *const cases[][3] = {{"/a.txt", "Range: bytes=1-2\r\n", "bytes 1-2/10"},
                                           {"/d", "", "Location: /d/"}};
    CHECK_OK(mkdir("site/d", 0777));
    for (size_t i = 0; i < 2; i++) {
        bool has_failed = true;
        for (size_t successes = 0; has_failed; successes++) {
            int client = client_saying("");
            fail_one_allocation(successes);
            say_unseen(client, repeated(i ? HEAD_OF("GET /d") : HEAD_OF("GET /a.txt"), cases[i][1],
                                        1, "\r\n"));
            char answer[512] = "";
            while (read(client, answer, sizeof answer - 1) < 0 && errno == EAGAIN)
                tick_now(loop);
            has_failed = stop_failing_allocations();
            if (!has_failed || (*answer && !strstr(answer, "HTTP/1.1 50")))
                CHECK_CONTAINS(answer, cases[i][2]);
            reset(client);
        }
    }
    leave_scratch_folder();
}

static void trace_summary(eddy_http_request *request, const eddy_http_summary *summary, void *arg)
{
    trace("%d %s", summary->status, summary->message);
}

THREADED_TEST(failures, for_want_of_descriptors_give_503_and_name_the_cause)
{
    require_no_filters("a count of descriptors");
    open_site(loop);
    int client = client_saying(GET("/a.txt"));
    hear_until(client, "0123456789");
    CHECK_OK(eddy_http_server_on_finish(rig.http, trace_summary, NULL));
    struct rlimit usual;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &usual));
    int lowest = dup(client);
    close(lowest);
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest, usual.rlim_max}));
    say(client, GET("/a.txt"));
    CHECK_CONTAINS(hear_until(client, "Unavailable\n"), "HTTP/1.1 503 ");
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &usual));
    settle();
    CHECK_TRACE("503 can't serve a file from site: Too many open files");
    leave_scratch_folder();
}

THREADED_TEST(failures, for_want_of_descriptors_come_before_the_head_of_a_long_file)
{
    require_no_filters("a count of descriptors");
    open_site(loop);
    put_text("site/long", repeated("", "x", 40000, "end"));
    int clients[6], refused = 0;
    for (int i = 0; i < 6; i++) {
        clients[i] = client_saying(GET("/a.txt"));
        hear_until(clients[i], "0123456789");
    }
    struct rlimit usual;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &usual));
    int lowest = dup(clients[0]);
    close(lowest);
    /* That is enough for the look-up that they share, but not for all of their queues. */
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest + 3, usual.rlim_max}));
    for (int i = 0; i < 6; i++)
        say_unseen(clients[i], LAST("/long"));
    for (int i = 0; i < 6; i++) {
        const char *answer = hear_all(clients[i]);
        refused += strstr(answer, "HTTP/1.1 503 ") != NULL;
        CHECK(strstr(answer, "HTTP/1.1 503 ") || strstr(answer, "xend"));
    }
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &usual));
    CHECK(refused > 0);
    leave_scratch_folder();
}

TEST(failures, from_misuse_end_the_response)
{
    serve(loop, keep, NULL);
    CHECK_EQ(eddy_http_serve_folder(NULL, ".", NULL), -EINVAL);
    int client = client_saying(GET("/"));
    SETTLE_UNTIL(rig.requests == 1);
    CHECK_EQ(eddy_http_serve_folder(rig.request, "", NULL), -EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "empty");
    CHECK_CONTAINS(hear_until(client, "Error\n"), "HTTP/1.1 500 ");
    say(client, GET("/"));
    SETTLE_UNTIL(rig.requests == 2);
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    CHECK_EQ(eddy_http_serve_folder(rig.request, ".", NULL), -EBUSY);
    CHECK_CONTAINS(hear_until(client, "Error\n"), "HTTP/1.1 500 ");
}

TEST(example, lets_curl_resume_a_cold_file)
{
    if (!HAVE_EXAMPLES || run_program(ARGV("curl", "--version")).status != 0)
        skip_test("the examples aren't built, or curl isn't installed");
    require_no_filters("other programs");
    unset_proxy_variables();
    enter_scratch_folder();
    const size_t size = 3000000;
    put_bytes("large", pattern(), size);
    make_cold("large");
    put_bytes("copy", pattern(), 1234);
    const char *path = build_path("examples/http_files");
    CHECK_STR(run_program(ARGV(path, "0", "large")).output, "large: Not a directory\n");
    struct program server = start_program(ARGV(path, "0", "."));
    char line[64] = "";
    CHECK_GE(read(server.output, line, sizeof line - 1), 1);
    int port = (int)strtol(strrchr(line, ':') + 1, NULL, 10);
    CHECK_STR(output_of(ARGV("curl", "-qsS", "-C", "-", "-o", "copy", "-w", "%{http_code}",
                             loopback_url(port, "/large"))),
              "206");
    size_t copied;
    const char *copy = contents_of("copy", &copied);
    CHECK(copied == size && memcmp(copy, pattern(), size) == 0);
    CHECK_OK(kill(server.pid, SIGTERM));
    finish_program(server);
    leave_scratch_folder();
}

THREADED_TEST(lookups, that_share_a_job_keep_their_folders_apart)
{
    static const char *const paths[] = {"/a/1", "/a/2", "/b/1",   "/link/2",
                                        "/b/2", "/c/1", "/a/b/1", "/1"};
    enum {
        KINDS = sizeof paths / sizeof *paths,
        COUNT = 5 * KINDS
    };
    open_site(loop);
    CHECK_OK(mkdir("site/a", 0700) | mkdir("site/b", 0700) | mkdir("site/a/b", 0700));
    CHECK_OK(symlink("a", "site/link"));
    int clients[COUNT];
    char text[COUNT][64], request[128];
    for (int i = 0; i < COUNT; i++) {
        clients[i] = client_saying("");
        snprintf(text[i], sizeof text[i], "site%s-%d", paths[i % KINDS], i);
        if (i % KINDS != 5)
            put_text(text[i], text[i]);
    }
    for (int i = 0; i < COUNT; i++) {
        snprintf(request, sizeof request, "GET %.32s HTTP/1.0\r\n\r\n", text[i] + strlen("site"));
        say_unseen(clients[i], request);
    }
    for (int i = 0; i < COUNT; i++)
        CHECK_CONTAINS(hear_all(clients[i]), i % KINDS == 5 ? " 404 " : text[i]);
    leave_scratch_folder();
}
