#include "rig.h"

#include <sys/stat.h>

static struct program_result copy(const char *from, const char *to)
{
    const char *program = build_path("examples/copy_file");
    if (access(program, X_OK) < 0)
        skip_test("the examples aren't built");
    return run_program(ARGV(program, from, to));
}

TEST(copy_file, copies_or_says_why_not_and_never_harms_the_source)
{
    enter_scratch_folder();
    put_text("a", "precious");
    put_text("b", "a longer file that was there");
    CHECK_EQ(copy("a", "b").status, 0);
    CHECK_STR(contents_of("b", NULL), "precious");

    CHECK_OK(link("a", "hard"));
    CHECK_OK(symlink("a", "soft"));
    CHECK_OK(mkdir("folder", 0700));
    const char *refused[] = {"a", "./a", "hard", "soft", "folder", "missing/b"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        struct program_result result = copy("a", refused[i]);
        CHECK_EQ(result.status, 1);
        CHECK_CONTAINS(result.output, refused[i]);
    }
    CHECK_EQ(copy("folder", "b").status, 1);
    CHECK_EQ(copy("a", NULL).status, 1);
    CHECK_STR(contents_of("a", NULL), "precious");
    CHECK_STR(names_in("."), "a b folder hard soft");
    leave_scratch_folder();
}
