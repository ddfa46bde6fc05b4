/* Prints a file from its start and then as it grows, through rotation and truncation. */
#include <eddy/file.h>
#include <eddy/watch.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tail {
    eddy_loop *loop;
    const char *path;
    /* The file that is being printed, and the one that will take over once that is read out. */
    eddy_file *file, *next;
    uint64_t device, inode, offset;
    /* The last bytes printed. If the file no longer has them, it was truncated. */
    char last[256];
    size_t last_size;
    bool is_busy, has_news;
    char buffer[65536];
};

static void check(bool is_fine, const char *message)
{
    if (is_fine)
        return;
    fprintf(stderr, "tail_follow: %s\n", message ? message : eddy_last_error());
    exit(1);
}

static void look(struct tail *tail);
static void read_on(struct tail *tail);

static void on_read(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    (void)loop;
    struct tail *tail = arg;
    check(!result->error, result->message);
    size_t size = (size_t)result->size, known = tail->last_size;
    if (size < known || memcmp(tail->buffer, tail->last, known) != 0) {
        tail->offset = tail->last_size = 0;
        read_on(tail);
        return;
    }
    fwrite(tail->buffer + known, 1, size - known, stdout);
    check(fflush(stdout) == 0 && !ferror(stdout), "can't write the output");
    tail->offset += size - known;
    tail->last_size = size < sizeof tail->last ? size : sizeof tail->last;
    memcpy(tail->last, tail->buffer + size - tail->last_size, tail->last_size);

    if (size == sizeof tail->buffer) {
        read_on(tail);
    } else if (tail->next) {
        eddy_file_close(tail->file, NULL, NULL);
        tail->file = NULL;
        read_on(tail);
    } else {
        tail->is_busy = false;
        if (tail->has_news)
            look(tail);
    }
}

static void read_on(struct tail *tail)
{
    if (!tail->file) {
        tail->file = tail->next;
        tail->next = NULL;
        tail->offset = tail->last_size = 0;
    }
    check(eddy_file_read(tail->file, tail->buffer, sizeof tail->buffer,
                         tail->offset - tail->last_size, on_read, tail),
          NULL);
}

static void on_stat(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    (void)loop;
    struct tail *tail = arg;
    const eddy_file_info *info = result->error ? NULL : result->info;
    check(info || result->error == -ENOENT, result->message);
    /* Until a new log has something in it, its writer may still be using the old one. */
    if (info && (!tail->file ||
                 (info->size && (info->inode != tail->inode || info->device != tail->device)))) {
        tail->device = info->device;
        tail->inode = info->inode;
    } else {
        eddy_file_close(tail->next, NULL, NULL);
        tail->next = NULL;
    }
    tail->is_busy = tail->file || tail->next;
    if (tail->is_busy)
        read_on(tail);
    else if (tail->has_news)
        look(tail);
}

/* Finds out which file has the name now, and prints what is new. */
static void look(struct tail *tail)
{
    tail->has_news = tail->is_busy;
    if (tail->is_busy)
        return;
    tail->is_busy = true;
    tail->next = eddy_file_open(tail->loop, tail->path, EDDY_FILE_READ, NULL, NULL);
    check(eddy_file_stat(tail->next, on_stat, tail), NULL);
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
    eddy_watch_handlers handlers = {
        .size = sizeof handlers, .ready = on_ready, .change = on_change, .error = on_error};
    check(eddy_watch_path(tail.loop, tail.path, NULL, &handlers, &tail) && eddy_run(tail.loop) == 0,
          NULL);
    return 0;
}
