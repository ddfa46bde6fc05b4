/* Conditions and ranges. */
#include "site.h"

#include <fcntl.h>
#include <poll.h>

#define DATE "%a, %d %b %Y %T GMT\r\n"

/* Writes a file's date, moved by `seconds`, into a format for strftime(). */
static const char *dated(const char *format, const char *path, int seconds)
{
    static char text[256];
    struct stat status;
    CHECK_OK(stat(path, &status));
    time_t time = status.st_ctime + seconds;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    CHECK(strftime(text, sizeof text, format, gmtime_r(&time, &(struct tm){0})));
#pragma GCC diagnostic pop
    return text;
}

THREADED_TEST(conditions, are_judged_in_their_order)
{
    static const struct {
        const char *headers;
        int status, seconds;
    } cases[] = {
        {"If-Modified-Since: " DATE, 304, 0},
        {"if-modified-since: %A, %d-%b-%y %T GMT\r\n", 304, 0},
        {"If-Modified-Since: %a %b %e %T %Y\r\n", 304, 0},
        {"If-Modified-Since: Sun, 37 %b %Y %T GMT\r\n", 200, 0},
        {"If-Modified-Since: " DATE, 200, -1},
        {"If-Modified-Since: " DATE, 200, 1},
        {"If-Modified-Since: " DATE "If-None-Match: \"other\"\r\n", 200, 0},
        {"If-None-Match: *\r\nRange: bytes=99-\r\n", 304, 0},
        {"If-Match: *\r\n", 200, 0},
        {"If-Match: \"other\"\r\nIf-None-Match: *\r\n", 412, 0},
        {"If-Unmodified-Since: " DATE, 200, 0},
        {"If-Unmodified-Since: " DATE, 412, -1},
        {"If-Unmodified-Since: " DATE "If-Match: *\r\n", 200, -1},
        {"If-Unmodified-Since: yesterday\r\n", 200, 0},
        {"Range: bytes=1-\r\nIf-Range: " DATE, 206, 0},
        {"Range: bytes=1-\r\nIf-Range: " DATE, 200, 1},
        {"Range: bytes=1-\r\nIf-Range: \"other\"\r\n", 200, 0},
    };
    open_site(loop);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *headers = dated(cases[i].headers, "site/a.txt", cases[i].seconds);
        if (status_of("/a.txt", headers) != cases[i].status)
            FAIL("%sgave %s", headers, ask("GET", "/a.txt", headers));
    }
    CHECK_EQ(status_of("/none", "If-Match: \"other\"\r\n"), 404);
    leave_scratch_folder();
}

THREADED_TEST(conditions, compare_tags)
{
    open_site(loop);
    char tag[64], headers[256];
    CHECK_EQ(sscanf(echoed("T", "/a.txt", "ETag"), "T: %63s", tag), 1);
    snprintf(headers, sizeof headers, "If-None-Match: \"a,b\", W/%s\r\nIf-None-Match: \"\"\r\n",
             tag);
    const char *answer = ask("GET", "/a.txt", headers);
    CHECK_CONTAINS(answer, "HTTP/1.1 304 Not Modified\r\nCache-Control: no-cache\r\nETag: ");
    CHECK_LACKS(answer, "Content-");
    snprintf(headers, sizeof headers, "If-Match: W/%s\r\n", tag);
    CHECK_EQ(status_of("/a.txt", headers), 412);
    snprintf(headers, sizeof headers, "If-Match: %s\r\nIf-Range: %s\r\nRange: bytes=8-\r\n", tag,
             tag);
    CHECK_STR(body_of("/a.txt", headers), "89");
    leave_scratch_folder();
}

THREADED_TEST(ranges, give_a_part_or_are_ignored)
{
    static const char *const cases[][3] = {
        {"bytes=0-0", "bytes 0-0/10", "0"},
        {"Bytes=7-", "bytes 7-9/10", "789"},
        {"bytes=-2", "bytes 8-9/10", "89"},
        {"bytes=-99", "bytes 0-9/10", "0123456789"},
        {"bytes=9-99999999999999999999999", "bytes 9-9/10", "9"},
        {"bytes=,20-30, 2-3 ,", "bytes 2-3/10", "23"},
        {"bytes=10-", "bytes */10", "Range Not Satisfiable\n"},
        {"bytes=-0", "bytes */10", "Range Not Satisfiable\n"},
        {"bytes=0-1,3-4"},
        {"bytes=3-2"},
        {"bytes=-"},
        {"bytes=1"},
        {"bytes=1-2x"},
        {"bytes="},
        {"lines=1-2"},
    };
    open_site(loop);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char header[64];
        snprintf(header, sizeof header, "Range: %s\r\n", cases[i][0]);
        CHECK_CONTAINS(ask("GET", "/a.txt", header), cases[i][1] ? cases[i][1] : " 200 OK");
        CHECK_STR(body_of("/a.txt", header), cases[i][1] ? cases[i][2] : "0123456789");
    }
    CHECK_CONTAINS(ask("HEAD", "/a.txt", "Range: bytes=1-\r\n"), " 200 OK");
    put_text("site/empty", "");
    CHECK_EQ(status_of("/empty", "Range: bytes=0-\r\n"), 200);
    put_text("site/large", repeated("", "-", 100000, "end"));
    CHECK_STR(body_of("/large", "Range: bytes=99999-\r\n"), "-end");
    leave_scratch_folder();
}

static void check_changes_show(size_t padding)
{
    static const char *const validators[][2] = {{"If-None-Match", "ETag"},
                                                {"If-Modified-Since", "Last-Modified"}};
    for (int round = 0; round < 6; round++) {
        put_text("site/b", repeated("old", "-", padding, ""));
        const char *condition = echoed(validators[round % 2][0], "/b", validators[round % 2][1]);
        put_text("site/b", repeated("new", "-", padding, ""));
        CHECK(strncmp(body_of("/b", condition), "new", 3) == 0);
    }
}

THREADED_TEST(changes, show_within_the_same_second)
{
    open_site(loop);
    check_changes_show(0);
    check_changes_show(40000);
    CHECK_OK(unlink("site/b"));
    CHECK_EQ(status_of("/b", ""), 404);
    leave_scratch_folder();
}

THREADED_TEST(changes, show_although_the_size_and_date_are_put_back)
{
    open_site(loop);
    struct timespec times[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    put_text("site/b", repeated("old", "-", 40000, ""));
    CHECK_OK(utimensat(AT_FDCWD, "site/b", times, 0));
    const char *condition;
    do
        condition = echoed("If-None-Match", "/b", "ETag");
    while (status_of("/b", condition) != 304);
    put_text("site/b", repeated("new", "-", 40000, ""));
    CHECK_OK(utimensat(AT_FDCWD, "site/b", times, 0));
    CHECK_EQ(status_of("/b", condition), 200);
    leave_scratch_folder();
}

/* Going back to an earlier release changes nothing in the status of that release's files. */
THREADED_TEST(changes, show_when_an_older_folder_is_put_back)
{
    open_site(loop);
    CHECK_OK(rename("site", "older"));
    CHECK_OK(mkdir("newer", 0700));
    put_text("newer/a.txt", "newer");
    CHECK_OK(symlink("newer", "site"));
    CHECK_STR(body_of("/a.txt", ""), "newer");
    CHECK_OK(unlink("site"));
    CHECK_OK(symlink("older", "site"));
    CHECK_STR(body_of("/a.txt", "If-Modified-Since: Sun, 06 Nov 2194 08:49:37 GMT\r\n"),
              "0123456789");
    leave_scratch_folder();
}

THREADED_TEST(changes, show_to_a_date_although_the_mtime_is_kept)
{
    static const char *const names[] = {"If-Modified-Since", "Range: bytes=1-\r\nIf-Range"};
    struct timespec times[2] = {{.tv_sec = 1700000000}, {.tv_sec = 1700000000}};
    open_site(loop);
    for (int round = 0; round < 4; round++) {
        put_text("site/b", "old");
        CHECK_OK(utimensat(AT_FDCWD, "site/b", times, 0));
        const char *condition = echoed(names[round % 2], "/b", "Last-Modified");
        const char *written = round / 2 ? "next" : "site/b";
        put_text(written, "new");
        CHECK_OK(utimensat(AT_FDCWD, written, times, 0));
        CHECK_OK(rename(written, "site/b"));
        CHECK_STR(body_of("/b", condition), "new");
    }
    leave_scratch_folder();
}

static void await_next_second(void)
{
    /* File times lag behind the clock by up to a tick of the kernel's. */
    for (time_t start = time(NULL); time(NULL) == start;)
        poll(NULL, 0, 10);
    poll(NULL, 0, 50);
}

/* Files that were written within one second have one date, and only their way tells them apart. */
THREADED_TEST_ONCE(changes, show_to_a_date_when_a_folder_or_a_link_is_swapped)
{
    static const char *const folders[] = {"site/d", "d", "site/old", "site/new"};
    static const char *const targets[] = {"/d/f", "/link/f", "/file"};
    eddy_loop *loop = eddy_loop_new(NULL);
    open_site(loop);
    for (size_t i = 0; i < 4; i++) {
        char path[32];
        snprintf(path, sizeof path, "%s/f", folders[i]);
        CHECK_OK(mkdir(folders[i], 0700));
        put_text(path, i % 2 ? "new" : "old");
    }
    CHECK_OK(symlink("old", "site/link"));
    CHECK_OK(symlink("./link/f", "site/file"));
    await_next_second();
    char conditions[3][64];
    for (size_t i = 0; i < 3; i++) {
        snprintf(conditions[i], sizeof *conditions, "%s",
                 echoed("If-Modified-Since", targets[i], "Last-Modified"));
        CHECK_EQ(status_of(targets[i], conditions[i]), 304);
    }
    /* A new neighbour is no swap, although "." is a folder that has changed along with itself. */
    put_text("site/neighbour", "");
    for (size_t i = 0; i < 3; i++)
        CHECK_EQ(status_of(targets[i], conditions[i]), 304);
    CHECK_OK(rename("site/d", "gone"));
    CHECK_OK(rename("d", "site/d"));
    CHECK_OK(unlink("site/link"));
    CHECK_OK(symlink("new", "site/link"));
    for (size_t i = 0; i < 3; i++)
        CHECK_STR(body_of(targets[i], conditions[i]), "new");
    CHECK_OK(eddy_loop_free(loop));
    leave_scratch_folder();
}

static const char *const *own_headers;

static void serve_with_own_headers(eddy_http_request *request, eddy_http_response *response,
                                   void *arg)
{
    for (const char *const *header = own_headers; *header; header += 2)
        CHECK_OK(eddy_http_add_header(response, header[0], header[1]));
    eddy_http_serve_folder(request, "site",
                           &(eddy_http_folder_options){.size = sizeof folder_options, .path = arg});
}

#define OWN_DATE "Sun, 06 Nov 1994 08:49:37 GMT"

THREADED_TEST(conditions, go_by_the_programs_own_tag_and_date)
{
    open_site(loop);
    folder_options.missing = serve_with_own_headers;
    folder_options.arg = label("/a.txt");
    own_headers = EDDY_HTTP_HEADERS("etag", "\"v1\"", "Last-Modified", OWN_DATE);
    CHECK_EQ(status_of("/none", "If-Match: \"v1\"\r\n"), 200);
    CHECK_EQ(status_of("/none", "If-Match: \"v10\"\r\n"), 412);
    CHECK_EQ(status_of("/none", "If-Unmodified-Since: " OWN_DATE "\r\n"), 200);
    CHECK_EQ(status_of("/none", "If-None-Match: \"v1\"\r\n"), 304);
    CHECK_EQ(status_of("/none", "If-Modified-Since: " OWN_DATE "\r\n"), 304);
    CHECK_EQ(status_of("/none", "Range: bytes=1-\r\nIf-Range: \"v1\"\r\n"), 206);

    own_headers = EDDY_HTTP_HEADERS("ETag", "W/\"v1\"");
    CHECK_EQ(status_of("/none", "If-None-Match: W/\"v1\"\r\n"), 304);
    CHECK_EQ(status_of("/none", "If-Match: \"v1\"\r\n"), 412);
    CHECK_EQ(status_of("/none", "Range: bytes=1-\r\nIf-Range: \"v1\"\r\n"), 200);
    leave_scratch_folder();
}

THREADED_TEST(refusals, lack_the_headers_that_were_meant_for_the_file)
{
    open_site(loop);
    folder_options.missing = serve_with_own_headers;
    own_headers = EDDY_HTTP_HEADERS("Content-Encoding", "gzip", "Content-Disposition", "attachment",
                                    "ETag", "\"v1\"", "Last-Modified", OWN_DATE, "Kept", "1");
    folder_options.arg = label("/none.gz");
    CHECK_CONTAINS(ask("GET", "/none", ""), " 404 Not Found\r\nKept: 1\r\n");
    folder_options.arg = label("/a.txt");
    CHECK_CONTAINS(ask("GET", "/none", "Range: bytes=99-\r\n"), " Satisfiable\r\nKept: 1\r\n");
    CHECK_CONTAINS(ask("GET", "/none", ""), " 200 OK\r\nContent-Encoding: gzip\r\n");
    leave_scratch_folder();
}
