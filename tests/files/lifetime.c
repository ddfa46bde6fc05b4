#include "rig.h"

static const unsigned new_file = EDDY_FILE_READ | EDDY_FILE_WRITE | EDDY_FILE_CREATE;

static void try_to_start_more(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    CHECK(!eddy_file_sync(result->file, NULL, NULL) && errno == ECANCELED);
    CHECK(!eddy_path_remove(loop, "a", NULL, NULL) && errno == ECANCELED);
    CHECK_OK(eddy_file_close(result->file, trace_result, label("close")));
}

THREADED_TEST(file_lifetime, freeing_the_loop_finishes_writes_and_cancels_reads)
{
    enter_scratch_folder();
    eddy_file *file = eddy_file_open(loop, "a", new_file, NULL, NULL);
    CHECK(eddy_file_write(file, "one", 3, EDDY_FILE_NEXT, trace_result, label("write")));
    CHECK(eddy_file_read(file, NULL, 3, 0, record, &last));
    CHECK(eddy_file_write(file, "two", 3, EDDY_FILE_NEXT, try_to_start_more, NULL));
    CHECK(eddy_path_copy(loop, "a", "b", 0, trace_result, label("copy")));
    CHECK(eddy_file_write(eddy_file_open(loop, "c", new_file, NULL, NULL), "x", 1, 0, NULL, NULL));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("write copy close");
    CHECK(last.calls == 1 && last.error == -ECANCELED);
    CHECK_STR(contents_of("b", NULL), "onetwo");
    CHECK_STR(contents_of("c", NULL), "x");
    leave_scratch_folder();
}

THREADED_TEST_ONCE(file_lifetime, freeing_the_loop_reports_a_loss_that_nobody_heard_of)
{
    eddy_loop *loop = begin();
    CHECK(eddy_path_stat(loop, "no/a", 0, NULL, NULL));
    CHECK(eddy_path_replace(loop, "no/b", "x", 1, 0, record, &last));
    CHECK_OK(eddy_loop_free(loop));

    loop = eddy_loop_new(NULL);
    CHECK(eddy_path_replace(loop, "no/b", "x", 1, 0, NULL, NULL));
    CHECK_EQ(eddy_loop_free(loop), -ENOENT);
    CHECK_CONTAINS(eddy_last_error(), "can't replace no/b");

    loop = eddy_loop_new(NULL);
    put_text("a", "");
    CHECK(eddy_file_write(eddy_file_open(loop, "a", EDDY_FILE_READ, record, &last), "x", 1, 0, NULL,
                          NULL));
    CHECK_EQ(eddy_loop_free(loop), -EBADF);
    leave_scratch_folder();
}

THREADED_TEST(file_lifetime, a_waiting_operation_can_be_cancelled)
{
    enter_scratch_folder();
    eddy_file *file = eddy_file_open(loop, "a", new_file, NULL, NULL);
    CHECK(eddy_file_read(file, NULL, 1, 0, trace_result, label("read")));
    eddy_file_op write = eddy_file_write(file, "one", 3, 0, trace_result, label("one"));
    CHECK(eddy_file_write(file, "2", 1, 0, trace_result, label("two")));
    CHECK(eddy_cancel_file_op(loop, write));
    CHECK(!eddy_cancel_file_op(loop, write));
    CHECK_TRACE("");
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("one-cancelled read two");
    CHECK(!eddy_cancel_file_op(loop, write));
    CHECK_STR(contents_of("a", NULL), "2");

    CHECK(eddy_path_copy(loop, "a", "b", 0, NULL, NULL));
    eddy_file *other = eddy_file_open(loop, "a", new_file, trace_result, label("open"));
    CHECK(eddy_file_truncate(other, 0, trace_result, label("truncate")));
    CHECK(eddy_file_sync(file, trace_result, label("sync")));
    eddy_file_cancel_all(other);
    CHECK_OK(eddy_file_close(other, trace_result, label("close")));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("open-cancelled truncate-cancelled sync close");
    leave_scratch_folder();
}

TEST(file_lifetime, a_forked_child_leaves_the_parents_operations_alone)
{
    require_fork(loop);
    enter_scratch_folder();
    eddy_file *file = eddy_file_open(loop, "a", EDDY_FILE_APPEND | EDDY_FILE_NEW, NULL, NULL);
    CHECK_OK(eddy_run(loop));
    CHECK(eddy_file_write(file, "p", 1, EDDY_FILE_NEXT, trace_result, label("write")));
    CHECK(eddy_path_link(loop, "a", "b", trace_result, label("link")));
    for (int takes_over = 0; takes_over < 2; takes_over++) {
        pid_t child = fork_child();
        if (!child) {
            if (takes_over)
                CHECK(eddy_file_write(file, "c", 1, EDDY_FILE_NEXT, NULL, NULL));
            int fd = eddy_file_fd(file);
            CHECK_OK(eddy_loop_free(loop));
            CHECK_TRACE("write-cancelled link-cancelled");
            CHECK(!fd_is_open(fd));
            _exit(0);
        }
        CHECK_EQ(wait_for_child(child), 0);
    }
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("write link");
    const char *text = contents_of("a", NULL);
    CHECK(strcmp(text, "pc") == 0 || strcmp(text, "cp") == 0);
    leave_scratch_folder();
}

THREADED_TEST(file_lifetime, the_virtual_clock_waits_for_operations)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    CHECK(eddy_add_timer(loop, EDDY_MS(1), trace_timer, label("timer")));
    CHECK(eddy_folder_list(loop, ".", trace_result, label("list")));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("list timer");
}

static void be_slow(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    work_for(EDDY_MS(3));
}

static void trace_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    if (stall->fn == (eddy_any_fn)be_slow && stall->id == *(eddy_file_op *)arg)
        trace("%s", stall->kind);
}

THREADED_TEST_ONCE(file_lifetime, dumps_and_stall_reports_name_operations)
{
    eddy_loop *loop = begin();
    CHECK(eddy_file_open(loop, "a", new_file, NULL, NULL));
    CHECK_OK(eddy_run(loop));
    eddy_file_op op = eddy_path_rename(loop, "a", "b", be_slow, NULL);
    CHECK_OK(eddy_report_stalls(loop, EDDY_MS(2), trace_stall, &op));
    CHECK_CONTAINS(dump_of(loop), "file a: fd ");
    CHECK_CONTAINS(dump_of(loop), ": rename a to b, then ");
    finish(loop);
    CHECK_TRACE("file callback");
}
