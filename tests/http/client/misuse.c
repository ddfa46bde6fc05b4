/* NULLs, tables from older programs, and other languages. */
#include "peer.h"

TEST_ONCE(misuse, a_null_keeps_its_first_cause)
{
    eddy_http_client *client = eddy_http_client_new(eddy_loop_new("epol"), NULL);
    eddy_http_call *call = eddy_http_fetch(client, "127.0.0.1:1", NULL, NULL, NULL);
    CHECK(eddy_http_call_write(call, "a", 1) < 0);
    CHECK(eddy_http_call_end(call) < 0);
    CHECK(!eddy_http_client_new(eddy_http_call_loop(call), NULL));
    CHECK_CONTAINS(eddy_last_error(), "epol");
}

TEST(misuse, a_null_is_not_blamed_on_an_unrelated_failure)
{
    CHECK(!eddy_http_fetch(eddy_http_client_new(loop, NULL), "ftp://a", NULL, NULL, NULL));
    CHECK_EQ(eddy_http_call_end(NULL), -ENOTSUP);
    CHECK(!eddy_http_fetch(NULL, "127.0.0.1:1", NULL, NULL, NULL));
    CHECK_EQ(errno, EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "HTTP client");
    CHECK_EQ(eddy_http_client_use_tls(NULL, NULL), -EINVAL);
}

TEST_ONCE(misuse, a_null_call_has_no_response)
{
    size_t size = 1;
    eddy_http_call_pause(NULL);
    eddy_http_call_resume(NULL);
    eddy_http_call_cancel(NULL);
    CHECK_EQ(eddy_http_call_status(NULL), 0);
    CHECK_STR(eddy_http_call_reason(NULL), "");
    CHECK_STR(eddy_http_call_url(NULL), "");
    CHECK_STR(eddy_http_call_body(NULL, &size), "");
    CHECK_EQ(size, 0);
    CHECK(!eddy_http_call_header(NULL, "a") && !eddy_http_call_trailer(NULL, "a"));
    CHECK(!eddy_http_call_header_at(NULL, 0, NULL, NULL));
}

TEST(misuse, tables_and_options_may_be_shorter)
{
    eddy_http_client_options *options = CLIENT(.filter = label("not a filter"));
    options->size = offsetof(eddy_http_client_options, filter);
    eddy_http_call_handlers *handlers = HANDLERS(.data = record_data);
    handlers->size = offsetof(eddy_http_call_handlers, drain);
    struct scene *scene = set_plain_scene(loop, NULL);
    scene->client = eddy_http_client_new(loop, options);
    start_call(scene, "/", NULL, handlers);
    write_text(accept_request(scene), OK_RESPONSE);
    CHECK_OK(eddy_run(loop));
    CHECK_STR(scene->outcome.body, "ok");
    CHECK_EQ(scene->outcome.dones, 0);
}

static void check_header_lists(const char *compiler)
{
    static const char script[] =
        "command -v \"$0\" >/dev/null || exit 77; program=$(mktemp) && "
        "\"$0\" -std=c++11 -O2 -Wall -Wextra -Wpedantic -Werror -I\"$1\" \"$2\" -o \"$program\" && "
        "\"$program\"; rm -f \"$program\"";
    if (SANITIZE_ADDRESS)
        skip_test("headers are compiled in the build without sanitizers");
    struct program_result result =
        run_program(ARGV("sh", "-c", script, compiler, source_path("include"),
                         source_path("tests/http/client/header_lists.cpp")));
    if (result.status == 77)
        skip_test("%s isn't installed", compiler);
    CHECK_STR(result.output, "A=1 B=b \nC=1 D=d \nA=2 B=b \nC=2 D=d \nE=e \nF=f \n");
}

TEST_ONCE(misuse, header_lists_take_variables_in_gnu_cpp)
{
    check_header_lists("g++");
}

TEST_ONCE(misuse, header_lists_take_variables_in_clang_cpp)
{
    check_header_lists("clang++");
}
