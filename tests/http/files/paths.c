/* Which file a request reaches, and which it can't. */
#include "site.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

THREADED_TEST(paths, never_lead_outside)
{
    open_site(loop);
    char secret[PATH_MAX];
    CHECK(realpath("secret", secret));
    CHECK_OK(mkdir("site2", 0777));
    put_text("site2/b", "secret");
    CHECK_OK(symlink("../secret", "site/relative"));
    CHECK_OK(symlink(secret, "site/absolute"));
    CHECK_OK(symlink("..", "site/up"));
    CHECK_OK(symlink("../site2", "site/sibling"));
    CHECK_OK(symlink("loop", "site/loop"));
    static const char *const targets[] = {
        "/../secret", "/%2e%2e/secret", "/..%2fsecret", "/..%5csecret", "/%252e%252e/secret",
        "/relative",  "/absolute",      "/up/secret",   "/up",          "/up/",
        "/sibling/b", "/loop",          "/a.txt%00",    "/a.txt/",      "http://h/../secret",
    };
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        CHECK_STR(body_of(targets[i], ""), "Not Found\n");
    CHECK_EQ(status_of(repeated("/", "n", 300, ""), ""), 404);
    CHECK_EQ(status_of(repeated("", "/n", 4000, ""), ""), 404);
    folder_options.path = "../secret";
    CHECK_EQ(status_of("/a.txt", ""), 404);
    leave_scratch_folder();
}

THREADED_TEST(paths, follow_links_that_stay_inside)
{
    open_site(loop);
    char inside[PATH_MAX];
    CHECK(realpath("site/a.txt", inside));
    CHECK_OK(rename("site", "release"));
    CHECK_OK(symlink("release", "site"));
    CHECK_OK(mkdir("site/v1", 0777));
    CHECK_OK(symlink("../a.txt", "site/v1/index.html"));
    CHECK_OK(symlink(inside, "site/absolute"));
    CHECK_OK(symlink("v1", "site/latest"));
    CHECK_STR(body_of("/absolute", ""), "0123456789");
    CHECK_STR(body_of("/latest/", ""), "0123456789");
    CHECK_EQ(status_of("/latest", ""), 301);

    CHECK_OK(mkdir("next", 0777));
    put_text("next/a.txt", "new");
    CHECK_OK(symlink("next", "swap"));
    CHECK_OK(rename("swap", "site"));
    CHECK_STR(body_of("/a.txt", ""), "new");
    leave_scratch_folder();
}

static atomic_bool is_done;

static void *swap_folder_and_link(void *arg)
{
    while (!is_done) {
        CHECK_OK(rename("folder", "site/d"));
        CHECK_OK(rename("site/d", "folder"));
        CHECK_OK(rename("link", "site/d"));
        CHECK_OK(rename("site/d", "link"));
    }
    return NULL;
}

THREADED_TEST(paths, stay_inside_while_a_folder_turns_into_a_link)
{
    open_site(loop);
    CHECK_OK(mkdir("folder", 0777));
    put_text("folder/secret", "public");
    CHECK_OK(symlink("..", "link"));
    pthread_t thread = start_thread(swap_folder_and_link, NULL);
    for (int i = 0; i < 20; i++) {
        const char *requests = repeated("", GET("/d/secret"), 10, "");
        CHECK_LACKS(answer_to(requests), "secret");
    }
    is_done = true;
    join_thread(thread);
    leave_scratch_folder();
}

THREADED_TEST(paths, hide_dot_files_and_refuse_special_ones)
{
    open_site(loop);
    CHECK_OK(mkdir("site/.git", 0777));
    CHECK_OK(mkdir("site/.well-known", 0777));
    static const char *const hidden[] = {"site/.env", "site/.git/config", "site/.well-known/.a",
                                         "site/.well-known2"};
    for (size_t i = 0; i < sizeof hidden / sizeof *hidden; i++) {
        put_text(hidden[i], "hidden");
        CHECK_EQ(status_of(hidden[i] + strlen("site"), ""), 404);
    }
    CHECK_OK(symlink(".env", "site/alias"));
    CHECK_EQ(status_of("/alias", ""), 404);
    CHECK_EQ(status_of("/%2Eenv", ""), 404);
    CHECK_EQ(status_of("/.git", ""), 404);
    put_text("site/.well-known/token", "shown");
    CHECK_STR(body_of("/.well-known/token", ""), "shown");
    CHECK_OK(mkfifo("site/fifo", 0666));
    CHECK_EQ(status_of("/fifo", ""), 403);
    leave_scratch_folder();
}

THREADED_TEST(folders, redirect_to_their_index)
{
    open_site(loop);
    CHECK_OK(mkdir("site/\\a b\r", 0777));
    CHECK_CONTAINS(ask("GET", "//%5Ca%20b%0D?q=1", ""), "\r\nLocation: /%5Ca%20b%0D/?q=1\r\n");
    CHECK_EQ(status_of("/", ""), 404);
    put_text("site/index.html", "<p>");
    CHECK_CONTAINS(ask("GET", "/", ""), "\r\nContent-Type: text/html; charset=utf-8\r\n");
    folder_options.index = "a.txt";
    CHECK_STR(body_of("/", ""), "0123456789");
    folder_options.index = "";
    CHECK_EQ(status_of("/", ""), 404);
    leave_scratch_folder();
}

THREADED_TEST(folders, appear_below_a_prefix)
{
    open_site(loop);
    static const char *const prefixes[] = {"/static", "/static/", "static"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        folder_options.prefix = prefixes[i];
        CHECK_STR(body_of("/static/a.txt", ""), "0123456789");
        CHECK_CONTAINS(ask("GET", "/static", ""), "\r\nLocation: /static/\r\n");
        CHECK_EQ(status_of("/statica.txt", ""), 404);
        CHECK_EQ(status_of("/static/../a.txt", ""), 404);
    }
    leave_scratch_folder();
}

#define RANGE HEAD_OF("GET /a.txt") "Range: bytes="

THREADED_TEST_ONCE(excess, long_paths_and_lists_of_ranges_are_answered_in_bounded_memory)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    open_site(loop);
    CHECK_EQ(status_of("/a.txt", ""), 200);
    forget_peak();
    CHECK_CONTAINS(answer_to(repeated(RANGE, "0-,", 10000, "\r\n\r\n")), "Content-Length: 10\r\n");
    CHECK_CONTAINS(answer_to(repeated(RANGE, "9", 30000, "-\r\n\r\n")), " 416 ");
    CHECK_CONTAINS(answer_to(repeated("GET ", "/n/..", 1600, HEAD_OF("/a.txt") "\r\n")),
                   "0123456789");
    CHECK_CONTAINS(answer_to(repeated("GET ", "/n/..", 400000, "")), " 414 ");
    CHECK_CONTAINS(answer_to(repeated(RANGE, "0-,", 600000, "")), " 431 ");
    CHECK_LE(peak_growth(), 1 << 20);
    CHECK_OK(eddy_loop_free(loop));
    leave_scratch_folder();
}
