#include "rig.h"
#include "support/sandbox.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define RESULT(call, ...) result_of(loop, call(loop, __VA_ARGS__, record, &last))

enum {
    MIB = 1024 * 1024
};

THREADED_TEST_ONCE(paths, a_whole_file_is_read_up_to_the_limit)
{
    eddy_loop *loop = begin();
    put_text("a", "12345");
    CHECK_OK(RESULT(eddy_path_read, "a", 5));
    CHECK_STR(last.text, "12345");
    CHECK_EQ(RESULT(eddy_path_read, "a", 4), -EFBIG);
    CHECK_STR(last.message, "can't read a: it is longer than the limit of 4 bytes");
    put_text("a", "");
    CHECK_OK(RESULT(eddy_path_read, "a", SIZE_MAX));
    CHECK_EQ(last.size, 0);
    CHECK_OK(truncate("a", EDDY_FILE_READ_LIMIT + 1));
    CHECK_EQ(RESULT(eddy_path_read, "a", 0), -EFBIG);
    CHECK_EQ(RESULT(eddy_path_read, "", 0), -ENOENT);
    CHECK_CONTAINS(last.message, "an empty path");
    finish(loop);
}

THREADED_TEST_ONCE(paths, a_file_that_does_not_know_its_length_is_read_and_copied)
{
    if (access("/proc/self/limits", R_OK) < 0)
        skip_test("there is no /proc");
    eddy_loop *loop = begin();
    size_t size;
    CHECK(contents_of("/proc/self/limits", &size));
    CHECK_OK(RESULT(eddy_path_read, "/proc/self/limits", 0));
    CHECK_EQ(last.size, size);
    CHECK_OK(RESULT(eddy_path_copy, "/proc/self/limits", "a", 0));
    CHECK_EQ(last.size, size);
    CHECK_CONTAINS(contents_of("a", NULL), "Max open files");
    finish(loop);
}

THREADED_TEST_ONCE(paths, a_file_that_overstates_its_length_fits_a_small_limit)
{
    const char *path = "/sys/devices/system/cpu/online";
    if (access(path, R_OK) < 0)
        skip_test("there is no /sys");
    eddy_loop *loop = begin();
    CHECK_OK(RESULT(eddy_path_read, path, 200));
    CHECK_STR(last.text, contents_of(path, NULL));
    CHECK_EQ(RESULT(eddy_path_read, path, 1), -EFBIG);
    finish(loop);
}

THREADED_TEST_ONCE(paths, a_descriptor_isnt_replaced)
{
    if (access("/proc/self/fd", R_OK) < 0)
        skip_test("there is no /proc");
    eddy_loop *loop = begin();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", close_after_test(creat("a", 0600)));
    CHECK_OK(symlink(path, "stdout"));
    CHECK_EQ(RESULT(eddy_path_replace, "stdout", "x", 1, 0), -EINVAL);
    CHECK_CONTAINS(last.message, "descriptor");
    CHECK_STR(contents_of("a", NULL), "");
    CHECK_OK(unlink("stdout"));
    CHECK_OK(unlink("a"));
    CHECK_EQ(RESULT(eddy_path_replace, path, "x", 1, 0), -EINVAL);
    CHECK_CONTAINS(last.message, "no name");
    CHECK_STR(names_in("."), "");
    finish(loop);
}

THREADED_TEST_ONCE(paths, replacing_keeps_links_and_permissions)
{
    eddy_loop *loop = begin();
    CHECK_OK(mkdir("folder", 0777));
    CHECK_OK(symlink("a", "folder/link"));
    CHECK_OK(RESULT(eddy_path_replace, "folder/link", "one", 3, 0));
    CHECK_EQ(mode_of("folder/a"), 0644);
    CHECK_OK(chmod("folder/a", 0662));
    CHECK_OK(link("folder/a", "old"));
    CHECK_OK(RESULT(eddy_path_replace, "folder/link", "two", 3, 0));
    CHECK_STR(contents_of("folder/a", NULL), "two");
    CHECK_STR(contents_of("old", NULL), "one");
    CHECK_EQ(mode_of("folder/a"), 0662);
    CHECK_EQ(RESULT(eddy_path_replace, "folder/a", "x", 1, EDDY_FILE_NEW), -EEXIST);
    CHECK_OK(RESULT(eddy_path_replace, "folder/a", NULL, 0, EDDY_FILE_PRIVATE));
    CHECK_EQ(mode_of("folder/a"), 0600);
    CHECK_OK(RESULT(eddy_path_replace, "folder/b", "x", 1, EDDY_FILE_NEW));
    CHECK_STR(names_in("folder"), "a b link");
    finish(loop);
}

#ifdef SYS_faccessat2
THREADED_TEST_ONCE(paths, a_file_is_replaced_in_an_old_container)
{
    deny_call(SYS_faccessat2, EPERM);
    eddy_loop *loop = begin();
    put_text("a", "one");
    CHECK_OK(RESULT(eddy_path_replace, "a", "two", 3, 0));
    CHECK_STR(contents_of("a", NULL), "two");
    finish(loop);
}
#endif

THREADED_TEST_ONCE(paths, replacing_keeps_the_owner)
{
    if (geteuid() != 0)
        skip_test("only root can give a file away");
    eddy_loop *loop = begin();
    put_text("a", "");
    if (chown("a", 1, 2) < 0)
        skip_test("this system has no such user");
    CHECK_OK(RESULT(eddy_path_replace, "a", "x", 1, 0));
    CHECK_OK(RESULT(eddy_path_stat, "a", 0));
    CHECK(last.info.user == 1 && last.info.group == 2);
    finish(loop);
}

THREADED_TEST_ONCE(paths, only_a_regular_file_is_replaced)
{
    eddy_loop *loop = begin();
    CHECK_OK(mkfifo("pipe", 0600));
    CHECK_OK(symlink("circle", "circle"));
    CHECK_EQ(RESULT(eddy_path_replace, "pipe", "x", 1, 0), -EINVAL);
    CHECK_EQ(RESULT(eddy_path_replace, ".", "x", 1, 0), -EISDIR);
    CHECK_EQ(RESULT(eddy_path_replace, "circle", "x", 1, 0), -ELOOP);
    CHECK_EQ(RESULT(eddy_path_replace, "missing/", "x", 1, 0), -ENOENT);
    static char long_path[2 * PATH_MAX];
    memset(long_path, 'a', sizeof long_path - 1);
    CHECK_EQ(RESULT(eddy_path_replace, long_path, "x", 1, 0), -ENAMETOOLONG);
    CHECK_CONTAINS(last.message, strerror(ENAMETOOLONG));
    CHECK_STR(names_in("."), "circle pipe");
    finish(loop);
}

THREADED_TEST_ONCE(paths, the_last_of_many_replacements_wins)
{
    eddy_loop *loop = begin();
    CHECK(eddy_path_replace(loop, "a", pattern(), MIB, 0, NULL, NULL));
    CHECK(eddy_path_replace(loop, "a", "second", 6, 0, NULL, NULL));
    CHECK_OK(RESULT(eddy_path_read, "a", 0));
    CHECK_STR(last.text, "second");
    finish(loop);
}

THREADED_TEST_ONCE(paths, a_copy_has_the_contents_and_permissions)
{
    eddy_loop *loop = begin();
    put_bytes("a", pattern(), MIB + 1);
    CHECK_OK(chmod("a", 0773));
    CHECK_OK(RESULT(eddy_path_copy, "a", "b", EDDY_FILE_DURABLE | EDDY_FILE_NEW));
    size_t size;
    CHECK_OK(memcmp(contents_of("b", &size), pattern(), MIB + 1));
    CHECK(size == MIB + 1 && last.size == size);
    CHECK_EQ(mode_of("b"), 0751);
    CHECK_EQ(RESULT(eddy_path_copy, "a", "b", EDDY_FILE_NEW), -EEXIST);
    CHECK_EQ(RESULT(eddy_path_copy, "missing", "b", 0), -ENOENT);
    CHECK_STR(last.message, "can't copy missing to b: No such file or directory");
    CHECK_EQ(RESULT(eddy_path_copy, "/dev/zero", "b", 0), -EINVAL);
    put_text("a", "");
    CHECK_OK(RESULT(eddy_path_copy, "a", "b", 0));
    CHECK_STR(contents_of("b", NULL), "");
    CHECK_STR(names_in("."), "a b");
    finish(loop);
}

THREADED_TEST_ONCE(paths, a_copy_keeps_holes)
{
    eddy_loop *loop = begin();
    int fd = close_after_test(open("a", O_WRONLY | O_CREAT, 0600));
    CHECK_EQ(pwrite(fd, "one", 3, MIB), 3);
    CHECK_EQ(pwrite(fd, "two", 3, 5 * MIB), 3);
    CHECK_OK(ftruncate(fd, 9 * MIB));
    CHECK_OK(RESULT(eddy_path_copy, "a", "b", 0));
    const char *copy = contents_of("b", NULL);
    CHECK_STR(copy + MIB, "one");
    CHECK_STR(copy + 5 * MIB, "two");
    CHECK_OK(RESULT(eddy_path_stat, "a", 0));
    uint64_t allocated = last.info.allocated;
    CHECK_OK(RESULT(eddy_path_stat, "b", 0));
    CHECK_EQ(last.info.size, 9 * MIB);
    CHECK_LE(last.info.allocated, allocated + MIB);
    finish(loop);
}

THREADED_TEST_ONCE(paths, links_are_made_read_and_resolved)
{
    eddy_loop *loop = begin();
    put_text("a", "abc");
    CHECK_OK(RESULT(eddy_path_link, "a", "hard"));
    CHECK_OK(RESULT(eddy_path_symlink, "./a", "soft"));
    CHECK_OK(RESULT(eddy_path_read_link, "soft"));
    CHECK_STR(last.text, "./a");
    CHECK_EQ(RESULT(eddy_path_read_link, "a"), -EINVAL);
    char real[PATH_MAX];
    CHECK_OK(RESULT(eddy_path_resolve, "soft"));
    CHECK_STR(last.text, realpath("a", real));

    const struct timespec times[] = {{1, 2}, {3, 4000}};
    CHECK_OK(utimensat(AT_FDCWD, "a", times, 0));
    CHECK_OK(RESULT(eddy_path_stat, "soft", 0));
    CHECK(last.info.kind == EDDY_FILE_REGULAR && last.info.size == 3 && last.info.links == 2);
    CHECK(last.info.mode == 0644 && last.info.modified == 3000004000);
    CHECK_OK(RESULT(eddy_path_stat, "soft", EDDY_FILE_NO_FOLLOW));
    CHECK_EQ(last.info.kind, EDDY_FILE_LINK);
    CHECK_OK(RESULT(eddy_path_remove, "soft"));
    CHECK_STR(names_in("."), "a hard");
    finish(loop);
}

THREADED_TEST_ONCE(paths, folders_are_made_listed_and_removed)
{
    eddy_loop *loop = begin();
    CHECK_EQ(RESULT(eddy_folder_make, "x/y", 0), -ENOENT);
    CHECK_OK(RESULT(eddy_folder_make, "x//y/z/", EDDY_FILE_PARENTS));
    CHECK_OK(RESULT(eddy_folder_make, "x/y", EDDY_FILE_PARENTS));
    CHECK_EQ(RESULT(eddy_folder_make, "x/y", 0), -EEXIST);
    put_text("x/file", "");
    CHECK_EQ(RESULT(eddy_folder_make, "x/file", EDDY_FILE_PARENTS), -EEXIST);
    CHECK_OK(symlink("y", "x/link"));
    CHECK_OK(mkfifo("x/.pipe", 0600));
    CHECK_OK(RESULT(eddy_folder_list, "x"));
    CHECK_STR(last.text, ".pipe? file. link@ y/");
    CHECK_EQ(RESULT(eddy_folder_list, "x/.pipe"), -ENOTDIR);
    CHECK_OK(RESULT(eddy_folder_list, "x/y/z"));
    CHECK_STR(last.text, "");
    CHECK_EQ(RESULT(eddy_path_remove, "x/y"), -ENOTEMPTY);
    CHECK_OK(RESULT(eddy_path_remove, "x/y/z"));
    CHECK_OK(RESULT(eddy_folder_make_temporary, "x/y/work-"));
    CHECK_EQ(mode_of(last.path), 0700);
    CHECK_STR(names_in("x/y"), last.path + strlen("x/y/"));
    finish(loop);
}

static void check_numbered(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    for (size_t i = 0; i < result->count; i++)
        CHECK_EQ(strtoul(result->entries[i].name, NULL, 10), i);
    *(size_t *)arg = result->count;
}

THREADED_TEST_ONCE(paths, a_large_folder_is_listed_in_order)
{
    eddy_loop *loop = begin();
    put_text("0000", "");
    for (int i = 1; i < 2000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%04d", i);
        CHECK_OK(link("0000", name));
    }
    size_t count = 0;
    CHECK(eddy_folder_list(loop, ".", check_numbered, &count));
    finish(loop);
    CHECK_EQ(count, 2000);
}

THREADED_TEST_ONCE(excess, a_huge_or_endless_file_is_not_read_past_the_limit)
{
    eddy_loop *loop = begin();
    put_text("a", "");
    CHECK_OK(truncate("a", (off_t)16 << 30));
    forget_peak();
    CHECK_EQ(RESULT(eddy_path_read, "a", 0), -EFBIG);
    CHECK_EQ(RESULT(eddy_path_read, "/dev/zero", 100000), -EFBIG);
    CHECK_LE(peak_growth(), 300000);
    finish(loop);
}
