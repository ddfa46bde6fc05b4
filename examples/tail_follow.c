/* Prints a file from its start and then as it grows, through rotation and truncation. */
#include <eddy/file.h>
#include <eddy/stream.h>
#include <eddy/watch.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file that has had the name. It stays open until it is read out, however slow the output is. */
struct log {
    struct log *next;
    eddy_file *file;
    uint64_t device, inode, offset;
    /* The last bytes printed. If the file no longer has them, it was truncated. */
    char last[256];
    size_t last_size;
};

struct tail {
    eddy_loop *loop;
    eddy_stream *output;
    const char *path;
    /* The oldest is the one that is being printed. */
    struct log *oldest, *newest;
    eddy_file *candidate;
    bool must_look, must_read, is_reading, is_output_full;
    char buffer[65536];
};

static void check(bool is_fine, const char *message)
{
    if (is_fine)
        return;
    fprintf(stderr, "tail_follow: %s\n", message ? message : eddy_last_error());
    exit(1);
}

static void go_on(struct tail *tail);

static void print(struct tail *tail, struct log *log, size_t size)
{
    size_t known = log->last_size;
    int status = eddy_stream_write(tail->output, tail->buffer + known, size - known);
    tail->is_output_full = status != 0;
    log->offset += size - known;
    log->last_size = size < sizeof log->last ? size : sizeof log->last;
    memcpy(log->last, tail->buffer + size - log->last_size, log->last_size);
}

static void on_read(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    (void)loop;
    struct tail *tail = arg;
    struct log *log = tail->oldest;
    check(!result->error, result->message);
    size_t size = (size_t)result->size;
    bool is_truncated =
        size < log->last_size || memcmp(tail->buffer, log->last, log->last_size) != 0;
    if (is_truncated)
        log->offset = log->last_size = 0;
    else if (size > log->last_size)
        print(tail, log, size);

    if (is_truncated || size == sizeof tail->buffer) {
        tail->must_read = true;
    } else if (log->next && !tail->must_read) {
        tail->oldest = log->next;
        tail->must_read = true;
        eddy_file_close(log->file, NULL, NULL);
        free(log);
    }
    tail->is_reading = false;
    go_on(tail);
}

static void add_log(struct tail *tail, const eddy_file_info *info)
{
    struct log *log = malloc(sizeof *log);
    check(log, "out of memory");
    *log = (struct log){.file = tail->candidate, .device = info->device, .inode = info->inode};
    *(tail->newest ? &tail->newest->next : &tail->oldest) = log;
    tail->newest = log;
}

static void on_stat(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    (void)loop;
    struct tail *tail = arg;
    const struct log *newest = tail->newest;
    const eddy_file_info *info = result->error ? NULL : result->info;
    if (!info && result->error != -ENOENT) {
        /* logrotate makes a new log private, and only then gives it its mode. */
        check(newest, result->message);
        fprintf(stderr, "tail_follow: %s\n", result->message);
    }
    /* Until a new log has something in it, its writer may still be using the old one. */
    if (info && (!newest ||
                 (info->size && (info->inode != newest->inode || info->device != newest->device))))
        add_log(tail, info);
    else
        eddy_file_close(tail->candidate, NULL, NULL);
    tail->candidate = NULL;
    tail->must_read = true;
    go_on(tail);
}

/* Finds out which file has the name now, and prints what is new. Neither waits for the other. */
static void go_on(struct tail *tail)
{
    if (tail->must_look && !tail->candidate) {
        tail->must_look = false;
        tail->candidate = eddy_file_open(tail->loop, tail->path, EDDY_FILE_READ, NULL, NULL);
        check(eddy_file_stat(tail->candidate, on_stat, tail), NULL);
    }
    const struct log *log = tail->oldest;
    if (log && tail->must_read && !tail->is_reading && !tail->is_output_full) {
        tail->must_read = false;
        tail->is_reading = true;
        check(eddy_file_read(log->file, tail->buffer, sizeof tail->buffer,
                             log->offset - log->last_size, on_read, tail),
              NULL);
    }
}

static void look(struct tail *tail)
{
    tail->must_look = true;
    go_on(tail);
}

static void on_drain(eddy_stream *output, void *arg)
{
    (void)output;
    struct tail *tail = arg;
    tail->is_output_full = false;
    go_on(tail);
}

static void on_output_error(eddy_stream *output, int error, const char *message, void *tail)
{
    (void)output, (void)tail;
    /* A reader such as `head` has had enough. */
    if (error == -EPIPE)
        exit(1);
    check(false, message);
}

static void on_ready(eddy_watch *watch, void *tail)
{
    (void)watch;
    look(tail);
}

static void on_change(eddy_watch *watch, const eddy_change *change, void *tail)
{
    (void)watch, (void)change;
    look(tail);
}

static void on_error(eddy_watch *watch, int error, const char *message, void *tail)
{
    (void)watch, (void)error, (void)tail;
    fprintf(stderr, "tail_follow: %s\n", message);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: tail_follow FILE\n", stderr);
        return 2;
    }
    static struct tail tail;
    tail.loop = eddy_default_loop();
    tail.path = argv[1];
    static const eddy_stream_handlers output = {
        .size = sizeof output, .drain = on_drain, .error = on_output_error};
    tail.output = eddy_stream_open(tail.loop, STDOUT_FILENO, EDDY_STREAM_WRITE, &output, &tail);
    check(tail.output, NULL);
    eddy_watch_handlers handlers = {
        .size = sizeof handlers, .ready = on_ready, .change = on_change, .error = on_error};
    check(eddy_watch_path(tail.loop, tail.path, NULL, &handlers, &tail) && eddy_run(tail.loop) == 0,
          NULL);
    return 0;
}
