#include "disk_calls.h"
#include "rig.h"

#include <fcntl.h>
#include <sys/uio.h>

enum {
    SIZE = 300000,
    PIECES = 6,
    PIECE = SIZE / PIECES,
};

static struct outcome closed, copied, replaced, whole, part, listed;

static bool holds_pattern(const char *path)
{
    size_t size;
    const char *data = contents_of(path, &size);
    return data && size == SIZE && memcmp(data, pattern(), SIZE) == 0;
}

/* A call that is refused counts as having failed. */
static void expect(uint64_t started, struct outcome *outcome)
{
    *outcome = (struct outcome){.calls = !started, .error = started ? 0 : -errno};
}

static void start_everything(eddy_loop *loop, char *buffer)
{
    eddy_file *file = eddy_file_open(loop, "written", EDDY_FILE_WRITE | EDDY_FILE_NEW, NULL, NULL);
    for (size_t at = 0; at < SIZE; at += PIECE)
        eddy_file_write(file, pattern() + at, PIECE, at, NULL, NULL);
    expect(eddy_file_close(file, record, &closed) == 0, &closed);
    expect(eddy_path_copy(loop, "source", "copied", 0, record, &copied), &copied);
    expect(eddy_path_replace(loop, "replaced", pattern(), SIZE, 0, record, &replaced), &replaced);
    expect(eddy_path_read(loop, "source", 0, record, &whole), &whole);
    expect(eddy_folder_list(loop, ".", record, &listed), &listed);
    file = eddy_file_open(loop, "source", EDDY_FILE_READ, NULL, NULL);
    expect(eddy_file_read(file, buffer, SIZE, 0, record, &part), &part);
}

static void check_replacement(const char *path, const struct outcome *outcome)
{
    if (!outcome->error || strstr(outcome->message, "is in place"))
        CHECK(holds_pattern(path));
    else
        CHECK_STR(contents_of(path, NULL), "old");
}

/* Returns how many operations failed, each of them with `error`. `stop` says if any fault came. */
static int run_everything(int error, void (*spoil)(void), bool (*stop)(void), bool *spoiled)
{
    static char buffer[SIZE];
    memset(buffer, 0, SIZE);
    unlink("written");
    put_text("copied", "old");
    put_text("replaced", "old");
    eddy_loop *loop = eddy_loop_new(NULL);
    spoil();
    start_everything(loop, buffer);
    *spoiled = run_through_faults(loop, stop);
    CHECK_OK(eddy_loop_free(loop));

    const struct outcome *outcomes[] = {&closed, &copied, &replaced, &whole, &part, &listed, NULL};
    int failures = 0;
    for (const struct outcome **outcome = outcomes; *outcome; outcome++) {
        CHECK_EQ((*outcome)->calls, 1);
        if ((*outcome)->error)
            CHECK_EQ((*outcome)->error, error);
        failures += (*outcome)->error != 0;
    }
    CHECK(closed.error || holds_pattern("written"));
    CHECK(whole.error || (whole.size == SIZE && memcmp(whole.text, pattern(), 200) == 0));
    CHECK(part.error || memcmp(buffer, pattern(), SIZE) == 0);
    check_replacement("copied", &copied);
    check_replacement("replaced", &replaced);
    CHECK_LACKS(names_in("."), ".new");
    return failures;
}

static size_t successes;
static int fault;

static void spoil_one_call(void)
{
    spoil_disk_call(fault, successes);
}

static void spoil_one_allocation(void)
{
    fail_one_allocation(successes);
}

static void spoil_all_allocations(void)
{
    fail_all_allocations(successes);
}

static void spoil_all_calls(void)
{
    spoil_disk_calls(fault);
}

static int run_with_each_fault(int error, void (*spoil)(void), bool (*stop)(void))
{
    enter_scratch_folder();
    put_bytes("source", pattern(), SIZE);
    int failures = 0;
    bool spoiled = true;
    for (successes = 0; spoiled; successes++)
        failures += run_everything(error, spoil, stop, &spoiled);
    CHECK_GE(successes, 8);
    leave_scratch_folder();
    return failures;
}

THREADED_TEST_ONCE(file_faults, a_failed_call_fails_one_operation_and_harms_nothing)
{
    fault = EIO;
    CHECK_GE(run_with_each_fault(-EIO, spoil_one_call, stop_spoiling), 10);
}

THREADED_TEST_ONCE(file_faults, an_interrupted_call_is_repeated)
{
    fault = EINTR;
    CHECK_EQ(run_with_each_fault(0, spoil_one_call, stop_spoiling), 0);
}

THREADED_TEST_ONCE(file_faults, short_reads_and_writes_are_finished)
{
    enter_scratch_folder();
    put_bytes("source", pattern(), SIZE);
    bool spoiled;
    fault = SHORT_TRANSFER;
    CHECK_EQ(run_everything(0, spoil_all_calls, stop_spoiling, &spoiled), 0);
    CHECK(spoiled);
    leave_scratch_folder();
}

THREADED_TEST_ONCE(file_faults, one_failed_allocation_is_reported)
{
    CHECK_GE(run_with_each_fault(-ENOMEM, spoil_one_allocation, stop_failing_allocations), 10);
}

THREADED_TEST_ONCE(file_faults, running_out_of_memory_is_reported)
{
    CHECK_GE(run_with_each_fault(-ENOMEM, spoil_all_allocations, stop_failing_allocations), 10);
}

THREADED_TEST_ONCE(file_faults, nothing_waits_for_the_disk_on_the_loops_thread)
{
    eddy_loop *loop = begin();
    put_bytes("source", pattern(), SIZE);
    static char buffer[SIZE];
    seem_cold();
    forbid_waiting(true);
    start_everything(loop, buffer);
    eddy_file *file = eddy_file_open(loop, "source", EDDY_FILE_READ, NULL, NULL);
    CHECK_OK(result_of(loop, eddy_file_read(file, NULL, 100, 0, record, &last)));
    refuse_nowait();
    CHECK_OK(result_of(loop, eddy_file_read(file, NULL, 100, 0, record, &last)));
    CHECK_OK(memcmp(last.text, pattern(), 100));
    finish(loop);
}

THREADED_TEST_ONCE(file_faults, a_cached_read_needs_no_thread)
{
    eddy_loop *loop = begin();
    int fd = open_temporary_file("abc");
    char text[4] = "";
    if (preadv2(fd, &(struct iovec){text, 1}, 1, 1, RWF_NOWAIT) < 0) {
        finish(loop);
        skip_test("this file system can't tell what is cached");
    }
    eddy_file *file = eddy_file_adopt(loop, hand_over(fd));
    hold_disk(true);
    CHECK_OK(result_of(loop, eddy_file_read(file, text, 3, 0, record, &last)));
    CHECK_STR(text, "abc");
    hold_disk(false);
    finish(loop);
}

THREADED_TEST_ONCE(file_faults, a_replacement_is_synced_before_and_after_its_rename)
{
    eddy_loop *loop = begin();
    CHECK_OK(result_of(loop, eddy_path_replace(loop, "a", "x", 1, 0, record, &last)));
    CHECK_STR(take_durable_calls(), "sync rename sync-folder");
    CHECK_OK(result_of(loop, eddy_path_copy(loop, "a", "b", 0, record, &last)));
    CHECK_STR(take_durable_calls(), "rename");
    CHECK_OK(result_of(loop, eddy_path_copy(loop, "a", "b", EDDY_FILE_DURABLE, record, &last)));
    CHECK_STR(take_durable_calls(), "sync rename sync-folder");
    finish(loop);
}

THREADED_TEST_ONCE(file_faults, a_rename_whose_reply_was_lost_is_no_failure)
{
    eddy_loop *loop = begin();
    put_text("a", "old");
    repeat_renames();
    CHECK_OK(result_of(loop, eddy_path_replace(loop, "a", "new", 3, 0, record, &last)));
    CHECK_STR(take_durable_calls(), "sync rename sync-folder");
    CHECK_STR(contents_of("a", NULL), "new");
    finish(loop);
}

THREADED_TEST_ONCE(file_faults, a_running_copy_can_be_cancelled_and_holds_up_no_other_path)
{
    eddy_loop *loop = begin();
    put_text("a", "new");
    put_text("b", "old");
    hold_disk(true);
    eddy_file_op copy = eddy_path_copy(loop, "a", "b", 0, trace_result, label("copy"));
    await_held_calls(1);
    CHECK(!eddy_cancel_file_op(loop, copy));
    CHECK(eddy_path_stat(loop, ".", 0, record, &last));
    RUN_UNTIL(loop, last.calls == 1);
    CHECK_NO_SPIN(loop);
    hold_disk(false);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("copy-cancelled");
    CHECK_STR(contents_of("b", NULL), "old");
    CHECK_STR(names_in("."), "a b");
    finish(loop);
}

THREADED_TEST_ONCE(file_faults, a_write_in_a_chain_can_be_cancelled)
{
    eddy_loop *loop = begin();
    hold_disk(true);
    eddy_file *file = eddy_file_open(loop, "a", EDDY_FILE_APPEND | EDDY_FILE_NEW, NULL, NULL);
    CHECK(eddy_file_write(file, "1", 1, EDDY_FILE_NEXT, trace_result, label("1")));
    eddy_file_op second = eddy_file_write(file, "2", 1, EDDY_FILE_NEXT, trace_result, label("2"));
    CHECK(eddy_file_write(file, "3", 1, EDDY_FILE_NEXT, trace_result, label("3")));
    CHECK(eddy_cancel_file_op(loop, second));
    hold_disk(false);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("1 2-cancelled 3");
    CHECK_STR(contents_of("a", NULL), "13");
    finish(loop);
}

THREADED_TEST_ONCE(faults, a_new_file_needs_no_hard_links)
{
    eddy_loop *loop = begin();
#ifdef __GLIBC__
    put_text("probe", "");
    bool can_rename = renameat2(AT_FDCWD, "probe", AT_FDCWD, "a", RENAME_NOREPLACE) == 0;
#else
    bool can_rename = false;
#endif
    if (!can_rename)
        skip_test("here only a link can refuse a name that is taken");
    CHECK_OK(result_of(loop, eddy_path_copy(loop, "a", "b", EDDY_FILE_NEW, record, &last)));
    CHECK_STR(names_in("."), "a b");
    finish(loop);
}

THREADED_TEST_ONCE(faults, a_read_that_bypasses_the_cache_goes_to_a_thread)
{
    static _Alignas(4096) char buffer[4096];
    eddy_loop *loop = begin();
    put_bytes("a", pattern(), sizeof buffer);
    int fd = open("a", O_RDONLY | O_DIRECT);
    if (fd < 0)
        skip_test("this file system has no direct reads");
    CHECK_OK(fsync(fd));
    eddy_file *file = eddy_file_adopt(loop, fd);
    hold_disk(true);
    eddy_file_op op = eddy_file_read(file, buffer, sizeof buffer, 0, record, &last);
    bool was_read = memcmp(buffer, pattern(), sizeof buffer) == 0;
    hold_disk(false);
    CHECK(!was_read);
    CHECK_OK(result_of(loop, op));
    CHECK_OK(memcmp(buffer, pattern(), sizeof buffer));
    finish(loop);
}
