/* What is reported, for the ways in which programs really change files. */
#include "rig.h"

#include <fcntl.h>
#include <sys/mman.h>

static void save_by_rename(const char *path, const char *text)
{
    put_file("saving", text);
    CHECK_OK(rename("saving", path));
}

static void swap_link(const char *path, const char *target)
{
    CHECK_OK(symlink(target, "swapping"));
    CHECK_OK(rename("swapping", path));
}

SCENARIO(file, survives_saving_by_rename)
{
    put_file("file", "0");
    struct mirror *mirror = watch_path(loop, "file");
    for (int i = 1; i <= 3; i++) {
        save_by_rename("file", text_of("%d", i));
        CHECK_CHANGES(mirror, "~file");
    }
    put_file("file", "4");
    CHECK_CHANGES(mirror, "~file");
    CHECK_EQ(eddy_watch_is_polling(mirror->watch), mirror->is_polled);
}

SCENARIO(file, survives_deletion_and_rotation)
{
    struct mirror *mirror = watch_path(loop, "log");
    put_file("log", "one");
    CHECK_CHANGES(mirror, "+log");
    CHECK_OK(rename("log", "log.1"));
    CHECK_CHANGES(mirror, "-log");
    append_to_file("log.1", "late");
    put_file("neighbour", "text");
    CHECK_CHANGES(mirror, "");
    put_file("log", "two");
    CHECK_CHANGES(mirror, "+log");
    CHECK_OK(truncate("log", 0));
    CHECK_CHANGES(mirror, "~log");
    CHECK_OK(chmod("log", 0600));
    CHECK_CHANGES(mirror, "~log");
    close_after_test(open("log", O_RDONLY));
    CHECK_OK(unlink("log"));
    CHECK_CHANGES(mirror, "-log");
    make_folders("log");
    CHECK_CHANGES(mirror, "+log/");
}

SCENARIO(file, waits_for_its_folders_and_follows_their_names)
{
    struct mirror *mirror = watch_path(loop, "x/y/z/file");
    put_file("x", "in the way");
    CHECK_CHANGES(mirror, "");
    CHECK_OK(unlink("x"));
    make_folders("x/y");
    CHECK_CHANGES(mirror, "");
    /* A folder that is in use gives no sign of being removed. */
    close_after_test(open("x/y", O_RDONLY));
    CHECK_OK(rmdir("x/y"));
    make_folders("x/y/z");
    put_file("x/y/z/file", "one");
    CHECK_CHANGES(mirror, "+x/y/z/file");
    CHECK_OK(rename("x", "away"));
    CHECK_CHANGES(mirror, "-x/y/z/file");
    CHECK_OK(rename("away", "x"));
    CHECK_CHANGES(mirror, "+x/y/z/file");
    remove_tree("x");
    make_folders("x/y/z");
    put_file("x/y/z/file", "two");
    CHECK_CHANGES(mirror, "~x/y/z/file");
    append_to_file("x/y/z/file", "more");
    CHECK_CHANGES(mirror, "~x/y/z/file");
    CHECK_EQ(mirror->errors, 0);
}

/* As Kubernetes updates a mounted configuration. */
SCENARIO(file, follows_a_swapped_link_on_the_way)
{
    make_folders("v1");
    make_folders("v2");
    put_file("v1/config", "one");
    put_file("v2/config", "two");
    CHECK_OK(symlink("v1", "data"));
    CHECK_OK(symlink("./v1/../data//config", "config"));
    struct mirror *mirror = watch_path(loop, "config");
    put_file("v1/config", "uno");
    CHECK_CHANGES(mirror, "~config");
    char here[512];
    CHECK(getcwd(here, sizeof here));
    swap_link("data", text_of("%s/v2", here));
    CHECK_CHANGES(mirror, "~config");
    put_file("v1/config", "old");
    CHECK_CHANGES(mirror, "");
    put_file("v2/config", "dos");
    CHECK_CHANGES(mirror, "~config");
    swap_link("data", "v3");
    CHECK_CHANGES(mirror, "-config");
    CHECK_OK(rename("v2", "v3"));
    CHECK_CHANGES(mirror, "+config");
}

SCENARIO(file, tells_of_a_circle_of_links_once)
{
    CHECK_OK(symlink("there", "here"));
    CHECK_OK(symlink("here", "there"));
    struct mirror *mirror = watch_path(loop, "here");
    CHECK_EQ(mirror->errors, 1);
    CHECK_EQ(mirror->error, -ELOOP);
    CHECK_CONTAINS(mirror->message, "\"here\"");
    save_by_rename("there", "text");
    CHECK_CHANGES(mirror, "+here");
    CHECK_EQ(mirror->errors, 1);
}

SCENARIO(file, sees_writes_through_another_name)
{
    make_folders("other");
    put_file("file", "one");
    CHECK_OK(link("file", "other/name"));
    struct mirror *mirror = watch_path(loop, "file");
    put_file("other/name", "two");
    CHECK_CHANGES(mirror, "~file");
}

SCENARIO(tree, reports_what_is_in_new_folders)
{
    struct mirror *mirror = watch_tree(loop, "top");
    make_folders("top/a/b");
    put_file("top/a/b/file", "one");
    CHECK_CHANGES(mirror, "+top/ +top/a/ +top/a/b/ +top/a/b/file");
    put_file("top/a/b/file", "two");
    CHECK_CHANGES(mirror, "~top/a/b/file");
    CHECK_OK(chmod("top/a", 0700));
    CHECK_CHANGES(mirror, "~top/a/");
    remove_tree("top");
    CHECK_CHANGES(mirror, "-top/a/b/file -top/a/b/ -top/a/ -top/");
    CHECK_EQ(mirror->errors + mirror->gaps, 0);
}

SCENARIO(tree, follows_renamed_folders)
{
    make_folders("top/a/b");
    put_file("top/a/b/file", "one");
    struct mirror *mirror = watch_tree(loop, "top");
    CHECK_OK(rename("top/a", "top/c"));
    put_file("top/c/b/new", "at once");
    CHECK_CHANGES(mirror, "-top/a/b/file -top/a/b/ -top/a/ "
                          "+top/c/ +top/c/b/ +top/c/b/file +top/c/b/new");
    put_file("top/c/b/file", "two");
    CHECK_CHANGES(mirror, "~top/c/b/file");
    CHECK_OK(rename("top/c/b", "outside"));
    CHECK_CHANGES(mirror, "-top/c/b/file -top/c/b/new -top/c/b/");
    CHECK_OK(unlink("outside/new"));
    CHECK_CHANGES(mirror, "");
    CHECK_OK(rename("outside", "top/in"));
    CHECK_CHANGES(mirror, "+top/in/ +top/in/file");
    put_file("top/in/file", "three");
    CHECK_CHANGES(mirror, "~top/in/file");
}

SCENARIO(tree, stays_out_of_links_and_fifos)
{
    make_folders("top");
    make_folders("outside");
    CHECK_OK(symlink("top", "way"));
    struct mirror *mirror = watch_tree(loop, "way");
    CHECK_OK(symlink("../outside", "top/out"));
    CHECK_OK(symlink(".", "top/self"));
    CHECK_OK(mkfifo("top/fifo", 0600));
    CHECK_CHANGES(mirror, "+way/out +way/self +way/fifo");
    put_file("outside/file", "text");
    CHECK_CHANGES(mirror, "");
    swap_link("way", "outside");
    CHECK_CHANGES(mirror, "~way/ -way/out -way/self -way/fifo +way/file");
}

SCENARIO(folder, has_only_its_own_entries_by_default)
{
    make_folders("top/inner");
    struct mirror *mirror = watch_path(loop, "top");
    put_file("top/file", "one");
    put_file("top/inner/file", "one");
    CHECK_CHANGES(mirror, "+top/file");
    CHECK_OK(unlink("top/file"));
    make_folders("top/file/below");
    CHECK_CHANGES(mirror, "-top/file +top/file/");
}

SCENARIO(tree, leaves_out_ignored_names)
{
    make_folders("top/.git/objects");
    eddy_watch_options options = {.recursive = true, .ignore = ARGV(".git", "*.o")};
    struct mirror *mirror = start_mirror(loop, "top", options);
    settle(loop);
    make_folders("top/src/.git");
    put_file("top/.git/objects/file", "text");
    put_file("top/src/a.o", "text");
    put_file("top/src/a.c", "text");
    settle(loop);
    put_file("top/src/b.o", "text");
    settle(loop);
    CHECK_EQ(mirror->count, 3);
    remove_tree("top/.git");
    remove_tree("top/src/.git");
    CHECK(unlink("top/src/a.o") == 0 && unlink("top/src/b.o") == 0);
    CHECK_CHANGES(mirror, "+top/ +top/src/ +top/src/a.c");
}

/* The program may have tried to read the file in between. */
WATCH_TEST_ONCE(tree, reports_files_that_have_been_away)
{
    make_folders("top/a/b");
    put_file("top/a/b/file", "one");
    CHECK_OK(symlink("top", "way"));
    struct mirror *mirror = watch_tree(loop, "way");
    CHECK(rename("top/a", "away") == 0 && rename("away", "top/a") == 0);
    CHECK_CHANGES(mirror, "~way/a/b/file");
    /* This keeps the last link from getting the first one's inode. */
    CHECK_OK(rename("way", "first"));
    swap_link("way", "top");
    CHECK_CHANGES(mirror, "~way/a/b/file");
}

WATCH_TEST(tree, watches_that_overlap_are_independent)
{
    make_folders("top/inner");
    put_file("top/inner/file", "one");
    struct mirror *tree = watch_tree(loop, "top"), *twin = watch_tree(loop, "./top");
    struct mirror *file = watch_path(loop, "top/inner/file");
    put_file("top/inner/other", "text");
    CHECK_CHANGES(twin, "+./top/inner/other");
    CHECK_CHANGES(tree, "+top/inner/other");
    CHECK_CHANGES(file, "");
    eddy_watch_close(twin->watch);
    settle(loop);
    put_file("top/inner/other", "again");
    CHECK_CHANGES(tree, "~top/inner/other");
    eddy_watch_close(tree->watch);
    settle(loop);
    save_by_rename("top/inner/file", "two");
    CHECK_CHANGES(file, "~top/inner/file");
}

WATCH_TEST_ONCE(tree, names_what_is_too_deep)
{
    make_folders("top");
    struct mirror *mirror = watch_tree(loop, "top");
    mirror->is_lenient = true;
    char name[251] = {0};
    memset(name, 'n', sizeof name - 1);
    int fd = open("top", O_RDONLY);
    for (int depth = 0; depth < 18; depth++) {
        CHECK_OK(mkdirat(fd, name, 0755));
        fd = openat(close_after_test(fd), name, O_RDONLY);
    }
    close(fd);
    settle(loop);
    CHECK_EQ(mirror->errors, 1);
    CHECK_EQ(mirror->error, -ENAMETOOLONG);
    CHECK(!eddy_watch_is_polling(mirror->watch));
    remove_tree(text_of("top/%s", name));
    CHECK_MIRROR(mirror);
}

#if ON_INOTIFY
WATCH_TEST_ONCE(tree, reports_a_file_that_came_and_went)
{
    make_folders("top");
    struct mirror *mirror = watch_tree(loop, "top");
    put_file("top/draft", "text");
    CHECK_OK(rename("top/draft", "top/final"));
    CHECK_CHANGES(mirror, "+top/draft -top/draft +top/final");
}

WATCH_TEST_ONCE(tree, sees_a_mapped_write_once_the_file_is_closed)
{
    make_folders("top");
    put_file("top/file", "one");
    struct mirror *mirror = watch_tree(loop, "top");
    int fd = open("top/file", O_RDWR);
    char *bytes = mmap(NULL, 3, PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(bytes != MAP_FAILED);
    *bytes = 'O';
    CHECK(munmap(bytes, 3) == 0 && close(fd) == 0);
    CHECK_CHANGES(mirror, "~top/file");
}

WATCH_TEST(tree, overflow_says_look_again)
{
    char limit[32] = "";
    int fd = close_after_test(open("/proc/sys/fs/inotify/max_queued_events", O_RDONLY));
    CHECK_GE(read(fd, limit, sizeof limit - 1), 1);
    long events = strtol(limit, NULL, 10);
    if (events > 100000)
        skip_test("this system queues %ld events", events);

    make_folders("top");
    int files[] = {close_after_test(creat("top/a", 0644)), close_after_test(creat("top/b", 0644))};
    struct mirror *tree = watch_tree(loop, "top"), *file = watch_path(loop, "file");
    for (long i = 0; i <= events; i++)
        CHECK_EQ(pwrite(files[i % 2], "x", 1, 0), 1);
    make_folders("top/unheard");
    put_file("file", "unheard");
    CHECK_CHANGES(tree, "~top/a ~top/b +top/unheard/ ?");
    CHECK_CHANGES(file, "+file ?");
    put_file("top/unheard/file", "text");
    CHECK_CHANGES(tree, "+top/unheard/file");
    CHECK_EQ(tree->gaps, 1);
}
#endif
