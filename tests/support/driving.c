#include "test.h"

#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

static bool tick_for(eddy_loop *loop, eddy_ns max_wait)
{
    int result = eddy_tick(loop, max_wait);
    CHECK(result == 0 || result == 1);
    return result == 1;
}

bool tick(eddy_loop *loop)
{
    return tick_for(loop, EDDY_FOREVER);
}

bool tick_now(eddy_loop *loop)
{
    return tick_for(loop, 0);
}

static void set_flag(eddy_loop *loop, eddy_timer timer, void *arg)
{
    *(bool *)arg = true;
}

uint64_t ticks_while_waiting(eddy_loop *loop, eddy_ns time)
{
    bool over = false;
    CHECK_OK(eddy_enable_counters(loop, true));
    CHECK(eddy_add_timer(loop, time, set_flag, &over));
    RUN_UNTIL(loop, over);
    return counters_of(loop).ticks;
}

eddy_counters counters_of(const eddy_loop *loop)
{
    eddy_counters counters = {.size = sizeof counters};
    CHECK_OK(eddy_read_counters(loop, &counters));
    return counters;
}

const char *dump_of(eddy_loop *loop)
{
    static char text[1 << 20];
    text[0] = '\0';
    FILE *out = fmemopen(text, sizeof text, "w");
    CHECK(out);
    CHECK_OK(eddy_dump(loop, out));
    CHECK_OK(fclose(out));
    return text;
}

bool is_on_libkqueue(const eddy_loop *loop)
{
    return WITH_LIBKQUEUE && strcmp(eddy_loop_backend(loop), "kqueue") == 0;
}

void require_socket_errors(const eddy_loop *loop)
{
    if (is_on_libkqueue(loop))
        skip_test("libkqueue takes a socket's error");
}

void require_fork(const eddy_loop *loop)
{
    if (is_on_libkqueue(loop))
        skip_test("libkqueue can't be used in a forked child");
}

void stop_loop(eddy_loop *loop, void *arg)
{
    eddy_stop(loop);
}

void stop_loop_on_timer(eddy_loop *loop, eddy_timer timer, void *arg)
{
    eddy_stop(loop);
}

eddy_ns real_now(void)
{
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return EDDY_SEC(now.tv_sec) + now.tv_nsec;
}

void work_for(eddy_ns time)
{
    struct timespec left = {.tv_sec = (time_t)(time / EDDY_SEC(1)),
                            .tv_nsec = (long)(time % EDDY_SEC(1))};
    while (nanosleep(&left, &left) < 0)
        CHECK_EQ(errno, EINTR);
}

uint32_t random_below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(((*seed >> 32) * limit) >> 32);
}

pthread_t start_thread(void *(*body)(void *arg), void *arg)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, arg) == 0);
    return thread;
}

void *join_thread(pthread_t thread)
{
    void *result = NULL;
    CHECK_OK(pthread_join(thread, &result));
    return result;
}

size_t flood_socket(eddy_loop *loop, int fd, const void *data, size_t size, size_t most)
{
    size_t sent = 0;
    while (sent < most) {
        size_t at = sent % size;
        ssize_t count = send(fd, (const char *)data + at, size - at, MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN)
            break;
        sent += count > 0 ? (size_t)count : 0;
        tick_now(loop);
    }
    return sent;
}
