/* Older kernels, imitated by replacing some of liburing's calls. They pass through at first. */
#include "support/test.h"

#include <dlfcn.h>
#include <liburing.h>

#define LOAD_NEXT(pointer, name)                                                                   \
    memcpy((void *)&(pointer), (void *)&(void *){dlsym(RTLD_NEXT, name)}, sizeof(pointer))

static struct {
    unsigned unknown_flags, missing_features, most_entries;
    bool is_busy_until_reaped, leaves_work_flagged;
    int set_up_error, refusals;
} kernel;

int io_uring_queue_init_params(unsigned entries, struct io_uring *ring, struct io_uring_params *p)
{
    int error = p->flags & kernel.unknown_flags                        ? EINVAL
                : kernel.most_entries && entries > kernel.most_entries ? ENOMEM
                                                                       : kernel.set_up_error;
    kernel.refusals += error != 0;
    if (error)
        return -error;
    int (*next)(unsigned, struct io_uring *, struct io_uring_params *);
    LOAD_NEXT(next, "io_uring_queue_init_params");
    int result = next(entries, ring, p);
    ring->features &= ~kernel.missing_features;
    return result;
}

int io_uring_submit(struct io_uring *ring)
{
    if (kernel.is_busy_until_reaped && io_uring_cq_ready(ring)) {
        kernel.refusals++;
        return -EBUSY;
    }
    int (*next)(struct io_uring *);
    LOAD_NEXT(next, "io_uring_submit");
    int result = next(ring);
    if (kernel.leaves_work_flagged)
        *ring->sq.kflags |= IORING_SQ_TASKRUN;
    return result;
}

int io_uring_get_events(struct io_uring *ring)
{
    int (*next)(struct io_uring *);
    LOAD_NEXT(next, "io_uring_get_events");
    int result = next(ring);
    if (kernel.leaves_work_flagged) {
        CHECK_LE(++kernel.refusals, 100);
        *ring->sq.kflags |= IORING_SQ_TASKRUN;
    }
    return result;
}

static void require_io_uring(void)
{
    if (eddy_backend_check("io_uring"))
        skip_test("io_uring: %s", eddy_last_error());
}

/* One ready descriptor among more idle ones than the ring takes at once, then a timed wait. */
static void check_serves(int idle_count)
{
    require_fds(2 * idle_count + 100);
    eddy_loop *loop = eddy_loop_new("io_uring");
    CHECK(loop);
    CHECK_OK(eddy_add_reader(loop, open_readable_pipe().reader, trace_io_once, label("ready")));
    struct pipe_ends last = {0};
    for (int i = 0; i < idle_count; i++) {
        last = open_pipe();
        CHECK_OK(eddy_add_reader(loop, last.reader, trace_io_once, label("idle")));
    }
    CHECK(tick(loop));
    CHECK_TRACE("ready");
    CHECK_NO_SPIN(loop);
    write_text(last.writer, "x");
    CHECK(tick(loop));
    CHECK_TRACE("idle");
    CHECK_OK(eddy_loop_free(loop));
    CHECK_GE(kernel.refusals, 1);
}

TEST_ONCE(old_kernels, io_uring_works_with_the_features_of_linux_5_5)
{
    require_io_uring();
    kernel.unknown_flags = ~(unsigned)IORING_SETUP_CQSIZE;
    kernel.missing_features = IORING_FEAT_EXT_ARG;
    check_serves(300);
}

static bool count_down(eddy_loop *loop, int fd, void *left)
{
    return --*(int *)left > 0;
}

TEST_ONCE(old_kernels, io_uring_asks_once_in_a_long_run_for_the_ring_of_linux_6_1)
{
    require_io_uring();
    kernel.unknown_flags = IORING_SETUP_DEFER_TASKRUN;
    eddy_loop *loop = eddy_loop_new("io_uring");
    int fd = open_pipe().writer;
    for (int is_long = 0; is_long <= 1; is_long++) {
        int left = is_long ? 1000 : 10;
        CHECK_OK(eddy_add_writer(loop, fd, count_down, &left));
        CHECK_OK(eddy_run(loop));
        CHECK_EQ(left, 0);
        CHECK_EQ(kernel.refusals, is_long);
    }
    CHECK_OK(eddy_loop_free(loop));
}

static bool flag_work_at_last(eddy_loop *loop, int fd, void *left)
{
    kernel.leaves_work_flagged = *(int *)left < 3;
    return count_down(loop, fd, left);
}

/* Today's kernels do this too, when another CPU flags work that has been done already. */
TEST_ONCE(old_kernels, io_uring_does_not_spin_on_a_flag_with_no_work_behind_it)
{
    require_io_uring();
    eddy_loop *loop = eddy_loop_new("io_uring");
    CHECK_OK(eddy_add_writer(loop, open_pipe().writer, flag_work_at_last, &(int){1000}));
    CHECK_OK(eddy_run(loop));
    CHECK_OK(eddy_loop_free(loop));
    if (!kernel.refusals)
        skip_test("this kernel defers no work");
}

TEST_ONCE(old_kernels, io_uring_shrinks_to_fit_the_limit_on_locked_memory)
{
    require_io_uring();
    kernel.most_entries = 8;
    check_serves(300);
    kernel.most_entries = 1;
    CHECK_EQ(eddy_backend_check("io_uring"), -ENOMEM);
    CHECK_CONTAINS(eddy_last_error(), "refused by the kernel");
}

TEST_ONCE(old_kernels, io_uring_delays_no_event_when_the_kernel_is_busy)
{
    require_io_uring();
    kernel.most_entries = 8;
    kernel.is_busy_until_reaped = true;
    check_serves(30);
}

TEST_ONCE(old_kernels, io_uring_names_the_version_that_it_needs)
{
    require_io_uring();
    kernel.unknown_flags = IORING_SETUP_CQSIZE;
    CHECK_EQ(eddy_backend_check("io_uring"), -ENOSYS);
    CHECK_CONTAINS(eddy_last_error(), "Linux 5.5");
    kernel.unknown_flags = 0;
    kernel.set_up_error = ENOSYS;
    CHECK(!eddy_loop_new("io_uring"));
    CHECK_EQ(errno, ENOSYS);
    CHECK_CONTAINS(eddy_last_error(), "refused by the kernel");
}
