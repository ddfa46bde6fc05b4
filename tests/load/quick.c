/* The load programs, at a size that takes a moment. */
#include "support/test.h"

TEST(load, bursts_lose_nothing_and_give_resident_memory_back)
{
    if (SANITIZE_ADDRESS)
        skip_test("AddressSanitizer keeps freed memory resident");
    struct program_result result = run_program(ARGV(build_path("tests/load/bursts"), "600000"));
    if (result.status == 77)
        skip_test("%s", result.output);
    CHECK_LACKS(result.output, "FAILED");
    CHECK_OK(result.status);
}

TEST_ONCE(load, a_trim_that_frees_much_lowers_resident_memory)
{
    if (SANITIZE_ADDRESS)
        skip_test("AddressSanitizer keeps freed memory resident");
    struct program_result result = run_program(ARGV(build_path("tests/load/trims")));
    if (result.status == 77)
        skip_test("%s", result.output);
    CHECK_STR(result.output, "");
    CHECK_OK(result.status);
}

TEST(load, a_crowd_of_connections_loses_nothing_and_leaks_nothing)
{
    struct program_result result =
        run_program(ARGV(build_path("tests/load/connections"), "-n", "400", "-t", "0.4"));
    if (result.status == 77)
        skip_test("%s", result.output);
    CHECK_LACKS(result.output, "FAILED");
    CHECK_CONTAINS(result.output, "echoed and checked");
    CHECK_OK(result.status);
}
