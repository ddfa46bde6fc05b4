#include "rig.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    MIB = 1024 * 1024,
    READ_WRITE = EDDY_FILE_READ | EDDY_FILE_WRITE,
};

THREADED_TEST(files, operations_queue_behind_the_opening_and_keep_their_order)
{
    enter_scratch_folder();
    char text[16] = "";
    eddy_file *file =
        eddy_file_open(loop, "a", READ_WRITE | EDDY_FILE_NEW, trace_result, label("open"));
    CHECK_EQ(eddy_file_fd(file), -EBADF);
    CHECK(eddy_file_write(file, "hello ", 6, EDDY_FILE_NEXT, trace_result, label("write")));
    CHECK(eddy_file_write_borrowed(file, "world!", 6, EDDY_FILE_NEXT, NULL, NULL));
    CHECK(eddy_file_truncate(file, 11, trace_result, label("truncate")));
    CHECK(eddy_file_read(file, text, sizeof text, 0, trace_result, label("read")));
    CHECK(eddy_file_write(file, "J", 1, 0, NULL, NULL));
    CHECK(eddy_file_sync(file, trace_result, label("sync")));
    CHECK(eddy_file_stat(file, record, &last));
    CHECK_OK(eddy_file_close(file, trace_result, label("close")));
    CHECK(eddy_path_rename(loop, "a", "b", trace_result, label("rename")));
    CHECK_TRACE("");
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("open write truncate read sync close rename");
    CHECK_STR(text, "hello world");
    CHECK_EQ(last.info.size, 11);
    CHECK_STR(contents_of("b", NULL), "Jello world");
    leave_scratch_folder();
}

THREADED_TEST(files, a_cached_read_answers_later_and_the_loop_then_sleeps)
{
    eddy_file *file = eddy_file_adopt(loop, hand_over(open_temporary_file("abcdef")));
    CHECK(eddy_file_read(file, NULL, 4, EDDY_FILE_NEXT, record, &last));
    CHECK_EQ(last.calls, 0);
    CHECK_OK(eddy_run(loop));
    CHECK_STR(last.text, "abcd");
    CHECK_OK(result_of(loop, eddy_file_read(file, NULL, 4, EDDY_FILE_NEXT, record, &last)));
    CHECK_STR(last.text, "ef");
    CHECK_OK(result_of(loop, eddy_file_read(file, NULL, 4, 100, record, &last)));
    CHECK_EQ(last.size, 0);
    CHECK_NO_SPIN(loop);
}

THREADED_TEST_ONCE(files, reads_of_a_cold_or_partly_cached_file_are_whole)
{
    eddy_loop *loop = begin();
    put_bytes("a", pattern(), 4 * MIB);
    make_cold("a");
    eddy_file *file = eddy_file_open(loop, "a", EDDY_FILE_READ, NULL, NULL);
    static char buffer[4 * MIB];
    CHECK_OK(result_of(loop, eddy_file_read(file, buffer, 10, 0, record, &last)));
    CHECK(eddy_file_fd(file) > STDERR_FILENO);
    CHECK(fcntl(eddy_file_fd(file), F_GETFD) & FD_CLOEXEC);
    for (size_t at = 0; at < MIB; at += MIB / 4)
        CHECK(eddy_file_read(file, buffer + at, MIB / 4, at, NULL, NULL));
    CHECK_OK(result_of(loop, eddy_file_read(file, buffer + MIB, 3 * MIB, MIB, record, &last)));
    CHECK_EQ(last.size, 3 * MIB);
    CHECK_OK(memcmp(buffer, pattern(), sizeof buffer));
    finish(loop);
}

THREADED_TEST_ONCE(files, a_failed_opening_fails_what_follows_and_names_the_path)
{
    eddy_loop *loop = begin();
    struct outcome opened = {0}, written = {0};
    eddy_file *file = eddy_file_open(loop, "no/such", EDDY_FILE_WRITE, record, &opened);
    CHECK(eddy_file_write(file, "x", 1, 0, record, &written));
    CHECK_OK(eddy_file_close(file, record, &last));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(opened.error, -ENOENT);
    CHECK_EQ(written.error, -ENOENT);
    CHECK_STR(last.message, "can't open no/such: No such file or directory");
    finish(loop);
}

static int error_of_opening(eddy_loop *loop, const char *path, unsigned flags)
{
    CHECK_OK(eddy_file_close(eddy_file_open(loop, path, flags, NULL, NULL), record, &last));
    return result_of(loop, true);
}

THREADED_TEST_ONCE(files, the_flags_of_opening)
{
    eddy_loop *loop = begin();
    CHECK_OK(error_of_opening(loop, "a", EDDY_FILE_WRITE | EDDY_FILE_CREATE));
    CHECK_EQ(mode_of("a"), 0644);
    CHECK_OK(error_of_opening(loop, "b", EDDY_FILE_WRITE | EDDY_FILE_NEW | EDDY_FILE_PRIVATE));
    CHECK_EQ(mode_of("b"), 0600);
    CHECK_EQ(error_of_opening(loop, "b", EDDY_FILE_WRITE | EDDY_FILE_NEW), -EEXIST);
    put_text("a", "old");
    CHECK_OK(symlink("a", "link"));
    CHECK(error_of_opening(loop, "link", EDDY_FILE_READ | EDDY_FILE_NO_FOLLOW) < 0);

    eddy_file *file = eddy_file_open(loop, "link", EDDY_FILE_APPEND, NULL, NULL);
    CHECK_OK(result_of(loop, eddy_file_write(file, "er", 2, EDDY_FILE_NEXT, record, &last)));
    CHECK_STR(contents_of("a", NULL), "older");
    CHECK(!eddy_file_write(file, "x", 1, 0, NULL, NULL) && errno == EINVAL);
    CHECK_OK(error_of_opening(loop, "a", EDDY_FILE_WRITE | EDDY_FILE_TRUNCATE));
    CHECK_STR(contents_of("a", NULL), "");
    finish(loop);
}

THREADED_TEST_ONCE(files, pipes_and_folders_are_refused_without_waiting)
{
    eddy_loop *loop = begin();
    CHECK_OK(mkfifo("pipe", 0600));
    CHECK_EQ(error_of_opening(loop, "pipe", EDDY_FILE_READ), -ESPIPE);
    CHECK_EQ(error_of_opening(loop, "pipe", EDDY_FILE_WRITE), -ESPIPE);
    CHECK_STR(last.message, "can't open pipe: it is a pipe, which needs a stream");
    CHECK_EQ(result_of(loop, eddy_path_read(loop, "pipe", 0, record, &last)), -ESPIPE);
    CHECK_EQ(error_of_opening(loop, ".", EDDY_FILE_READ), -EISDIR);
    CHECK_OK(error_of_opening(loop, "/dev/null", EDDY_FILE_WRITE));
    CHECK(!eddy_file_adopt(loop, open_pipe().reader) && errno == EINVAL);
    CHECK(!eddy_file_adopt(loop, -1) && errno == EBADF);
    finish(loop);
}

THREADED_TEST_ONCE(files, a_full_file_fails_the_right_write_and_the_closing)
{
    eddy_loop *loop = begin();
    CHECK_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2500, RLIM_INFINITY}));
    struct outcome writes[4] = {0};
    eddy_file *file = eddy_file_open(loop, "a", EDDY_FILE_WRITE | EDDY_FILE_NEW, NULL, NULL);
    for (size_t i = 0; i < 4; i++)
        CHECK(eddy_file_write(file, pattern(), 1000, EDDY_FILE_NEXT, record, &writes[i]));
    CHECK_OK(eddy_file_close(file, record, &last));
    CHECK_EQ(result_of(loop, true), -EFBIG);
    CHECK_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}));
    CHECK_CONTAINS(last.message, "can't write a: ");
    CHECK(!writes[0].error && !writes[1].error && writes[1].size == 1000);
    CHECK(writes[2].error == -EFBIG && writes[2].size == 500);
    CHECK(writes[3].error == -EFBIG && writes[3].size == 0);
    finish(loop);
}

static void rename_when_open(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    CHECK_OK(result->error);
    CHECK_EQ(strlen(result->path), strlen("upload-") + 10);
    CHECK_EQ(mode_of(result->path), 0600);
    CHECK(eddy_file_write(result->file, pattern(), MIB, 0, NULL, NULL));
    CHECK_OK(eddy_file_close(result->file, NULL, NULL));
    CHECK(eddy_path_rename(loop, result->path, arg, NULL, NULL));
    CHECK(eddy_path_stat(loop, arg, 0, record, &last));
}

THREADED_TEST_ONCE(files, a_temporary_file_keeps_its_order_under_its_new_name)
{
    eddy_loop *loop = begin();
    CHECK(eddy_file_open_temporary(loop, "upload-", rename_when_open, label("a")));
    CHECK(eddy_file_open_temporary(loop, "upload-", rename_when_open, label("b")));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(last.info.size, MIB);
    CHECK_STR(names_in("."), "a b");
    finish(loop);
}

THREADED_TEST_ONCE(files, bad_arguments_are_refused_and_a_null_keeps_its_cause)
{
    eddy_loop *loop = begin();
    CHECK(!eddy_file_open(loop, "a", EDDY_FILE_CREATE, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_file_open(loop, "a", EDDY_FILE_READ | EDDY_FILE_TRUNCATE, NULL, NULL));
    CHECK(!eddy_file_open(loop, "a", EDDY_FILE_READ | EDDY_FILE_PARENTS, NULL, NULL));
    CHECK(!eddy_file_open(NULL, "a", EDDY_FILE_READ, NULL, NULL));
    eddy_file *file = eddy_file_open(loop, NULL, EDDY_FILE_READ, NULL, NULL);
    CHECK(!eddy_file_read(file, NULL, 1, 0, NULL, NULL) && !eddy_file_sync(file, NULL, NULL));
    CHECK(!eddy_file_write(file, "x", 1, 0, NULL, NULL) && eddy_file_fd(file) < 0);
    eddy_file_cancel_all(file);
    CHECK_EQ(eddy_file_close(file, NULL, NULL), -EINVAL);
    CHECK_STR(eddy_last_error(), "can't open a path that is NULL");

    file = eddy_file_adopt(loop, hand_over(open_temporary_file("")));
    CHECK(!eddy_file_read(file, NULL, 2, INT64_MAX, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_file_truncate(file, UINT64_MAX, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_file_write(file, NULL, 1, 0, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_path_rename(loop, "a", NULL, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_path_symlink(loop, NULL, "a", NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_path_replace(loop, "a", NULL, 1, 0, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_path_stat(loop, "a", EDDY_FILE_NEW, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_cancel_file_op(loop, 12345) && !eddy_cancel_file_op(NULL, 1));
    finish(loop);
}

THREADED_TEST_ONCE(files, closing_one_on_standard_input_leaves_the_number_taken)
{
    eddy_loop *loop = begin();
    int input = dup(STDIN_FILENO);
    CHECK_EQ(dup2(open_temporary_file("abc"), STDIN_FILENO), STDIN_FILENO);
    CHECK_OK(eddy_file_close(eddy_file_adopt(loop, STDIN_FILENO), NULL, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE, O_WRONLY);
    CHECK_EQ(dup2(input, STDIN_FILENO), STDIN_FILENO);
    CHECK_OK(close(input));
    finish(loop);
}
