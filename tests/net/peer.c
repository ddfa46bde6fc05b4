#include "peer.h"

#include <stdlib.h>
#include <sys/socket.h>

enum {
    /* A prime, so that no buffer size lines up with it. */
    PERIOD = 65521
};

const char *pattern(size_t offset)
{
    static char bytes[8 * MB + PERIOD];
    static bool made;
    for (uint64_t seed = 1, i = 0; !made && i < PERIOD; i++)
        bytes[i] = (char)random_below(&seed, 256);
    for (size_t at = PERIOD; !made && at < sizeof bytes; at += PERIOD)
        memcpy(bytes + at, bytes, sizeof bytes - at < PERIOD ? sizeof bytes - at : PERIOD);
    made = true;
    return bytes + offset % PERIOD;
}

static struct record *open_record(void *arg)
{
    struct record *record = arg;
    CHECK_EQ(record->closes, 0);
    return record;
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    struct record *record = open_record(arg);
    CHECK(size > 0 && !record->ends && !record->errors);
    for (size_t i = 0; i < size && record->received + i < sizeof record->text - 1; i++)
        record->text[record->received + i] = data[i];
    record->received += size;
}

static void on_pattern(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    CHECK(memcmp(data, pattern(open_record(arg)->received), size) == 0);
    on_data(stream, data, size, arg);
}

static void on_end(eddy_stream *stream, void *arg)
{
    CHECK_EQ(open_record(arg)->ends++, 0);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    open_record(arg)->drains++;
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    struct record *record = open_record(arg);
    CHECK_EQ(record->errors++, 0);
    record->error = error;
    snprintf(record->message, sizeof record->message, "%s", message);
}

static void on_close(eddy_stream *stream, void *arg)
{
    open_record(arg)->closes++;
}

static void on_connect(eddy_stream *stream, void *arg)
{
    CHECK_EQ(open_record(arg)->connects++, 0);
}

const eddy_stream_handlers recording = {
    sizeof recording, on_data, on_end, on_drain, on_error, on_close, on_connect, NULL, NULL, NULL,
};

const eddy_stream_handlers checking = {
    sizeof checking, on_pattern, on_end, on_drain, on_error, on_close, on_connect, NULL, NULL, NULL,
};

eddy_stream *open_stream(eddy_loop *loop, int fd, const eddy_stream_handlers *handlers, void *arg)
{
    eddy_stream *stream = eddy_stream_open(loop, hand_over(fd), EDDY_STREAM_DUPLEX, handlers, arg);
    CHECK(stream);
    return stream;
}

bool read_pattern(int fd, size_t *offset)
{
    static char buffer[65536];
    ssize_t size = read(fd, buffer, sizeof buffer);
    if (size < 0) {
        CHECK_EQ(errno, EAGAIN);
        return true;
    }
    CHECK(memcmp(buffer, pattern(*offset), (size_t)size) == 0);
    *offset += (size_t)size;
    return size > 0;
}

struct reading {
    size_t offset;
    bool over;
};

static bool read_more(eddy_loop *loop, int fd, void *arg)
{
    struct reading *reading = arg;
    reading->over = !read_pattern(fd, &reading->offset);
    return !reading->over;
}

size_t read_pattern_to_end(eddy_loop *loop, int fd)
{
    struct reading reading = {0};
    CHECK_OK(eddy_add_reader(loop, fd, read_more, &reading));
    RUN_UNTIL(loop, reading.over);
    return reading.offset;
}

void reset_connection(int fd)
{
    struct linger reset = {.l_onoff = 1};
    CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset));
    CHECK_OK(close(hand_over(fd)));
}

static char folder[] = "/tmp/eddy-test-XXXXXX";

const char *scratch_path(void)
{
    static char path[sizeof folder + 8];
    memset(folder + sizeof folder - 7, 'X', 6);
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/socket", folder);
    return path;
}

void remove_scratch_folder(void)
{
    CHECK_OK(rmdir(folder));
}
