/* Normalised paths, forms, and changes to a response's headers. */
#include "rig.h"

#include <stdio.h>

static void answer_normal_path(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    /* Together these fill the request's room. */
    const char *path = eddy_http_normal_path(request);
    eddy_http_decoded_path(request);
    eddy_http_query(request, "a");
    eddy_http_write_head(response, 200, EDDY_HTTP_HEADERS("Path", path));
    eddy_http_end_text(response, "");
}

TEST(paths, are_normalised)
{
    static const char *const cases[][2] = {
        {"/", "/"},
        {"/a/b?c/../d", "/a/b"},
        {"//a///b//", "/a/b/"},
        {"/a/./b/.", "/a/b/"},
        {"/a/b/..", "/a/"},
        {"/a/../../../b", "/b"},
        {"/..", "/"},
        {"/public/%2e%2E/admin", "/admin"},
        {"/public%2f..%2Fadmin/", "/admin/"},
        {"/%61dmin/a+b%20c", "/admin/a+b c"},
        {"/%252e%252e/a", "/%2e%2e/a"},
        {"/.../..a/.b/a../x", "/.../..a/.b/a../x"},
        {"/a/..%00/b", "/a/..%00/b"},
        {"http://h//a/../b", "/b"},
        {"http://h?a", "/"},
        {"*", "*"},
    };
    serve(loop, answer_normal_path, NULL);
    int client = client_saying("");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char line[64];
        snprintf(line, sizeof line, "\r\nPath: %s\r\n", cases[i][1]);
        say(client, repeated("OPTIONS ", cases[i][0], 1, " HTTP/1.1\r\nHost: h\r\n\r\n"));
        CHECK_CONTAINS(hear_until(client, "\r\n\r\n"), line);
    }
    say(client, repeated("GET /", "p", 8000, "?a HTTP/1.1\r\nHost: h\r\n\r\n"));
    CHECK_CONTAINS(hear_until(client, "\r\n\r\n"), repeated("Path: /", "p", 8000, "\r\n"));
    CHECK_STR(eddy_http_normal_path(NULL), "");
}

TEST_ONCE(forms, are_decoded_as_queries_are)
{
    const char text[] = "a=1+%2B+1&&flag&=x&a=b=c&bad=%zz%00%4\r\nignored";
    eddy_http_form *form = eddy_http_form_decode(text, sizeof text - sizeof "ignored");
    const char *name, *value;
    for (size_t i = 0; eddy_http_form_at(form, i, &name, &value); i++)
        trace("[%s|%s]", name, value);
    CHECK_TRACE("[a|1 + 1] [flag|] [|x] [a|b=c] [bad|%zz%00%4]");
    CHECK_STR(eddy_http_form_value(form, "a"), "1 + 1");
    CHECK(!eddy_http_form_value(form, "A") && !eddy_http_form_value(form, NULL));
    eddy_http_form_free(form);

    form = eddy_http_form_decode("a&b&c", 5);
    CHECK_STR(eddy_http_form_value(form, "c"), "");
    eddy_http_form_free(form);
    CHECK(!eddy_http_form_decode("a=\0", 3) && errno == EINVAL);
    CHECK(!eddy_http_form_decode(NULL, 0) && errno == EINVAL);
    CHECK(!eddy_http_form_value(NULL, "a") && !eddy_http_form_at(NULL, 0, NULL, NULL));
}

TEST(headers, can_be_replaced_and_removed)
{
    serve(loop, keep, NULL);
    int client = client_saying(GET("/"));
    CHECK_OK(eddy_http_remove_header(rig.response, "none"));
    CHECK_OK(eddy_http_write_head(rig.response, 200,
                                  EDDY_HTTP_HEADERS("A", "1", "AB", "2", "a", "3", "C", "4",
                                                    "Connection", "close", "Content-Length", "9",
                                                    "Date", "never")));
    CHECK_OK(eddy_http_set_header(rig.response, "A", "new"));
    CHECK_EQ(eddy_http_set_header(rig.response, "AB", "a\r\nb"), -EINVAL);
    CHECK_EQ(eddy_http_set_header(rig.response, NULL, "a"), -EINVAL);
    CHECK_OK(eddy_http_set_header(rig.response, "content-length", "2"));
    CHECK_EQ(eddy_http_set_header(rig.response, "Content-Length", "x"), -EINVAL);
    CHECK_OK(eddy_http_remove_header(rig.response, "c"));
    CHECK_OK(eddy_http_remove_header(rig.response, "CONNECTION"));
    CHECK_OK(eddy_http_remove_header(rig.response, "Date"));
    CHECK_EQ(eddy_http_remove_header(rig.response, NULL), -EINVAL);
    CHECK_OK(eddy_http_write(rig.response, "o", 1));
    CHECK_EQ(eddy_http_set_header(rig.response, "A", "late"), -EALREADY);
    CHECK_EQ(eddy_http_remove_header(rig.response, "A"), -EALREADY);
    CHECK_OK(eddy_http_end_text(rig.response, "k"));
    EXPECT(client, "HTTP/1.1 200 OK\r\nAB: 2\r\nA: new\r\nContent-Length: 2\r\n\r\nok");
}

/* Only the body's limit bounds a form. A walk that began anew for each parameter would time out. */
TEST_ONCE(excess, a_form_of_tiny_parameters_costs_no_more_than_its_size)
{
    const char *text = repeated("", "a&", 500000, "");
    forget_peak();
    eddy_http_form *form = eddy_http_form_decode(text, strlen(text));
    CHECK_LE(peak_growth(), 2 * strlen(text));
    CHECK(!eddy_http_form_value(form, "b"));
    CHECK(eddy_http_form_at(form, 499999, NULL, NULL));
    eddy_http_form_free(form);
}
