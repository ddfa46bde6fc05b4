#include "files.h"

#include <eddy/file.h>

static eddy_loop *file_loop;
static eddy_file *file;

static void check_started(bool started)
{
    if (!started)
        fail("%s", eddy_last_error());
}

static void on_done(eddy_loop *loop, const eddy_file_result *result, void *slot)
{
    (void)loop;
    if (result->error)
        fail("%s", result->message);
    operation_ended((uintptr_t)slot, result->file ? result->size : 0);
}

void files_set_up(event_loop *loop, int fd, size_t slots)
{
    (void)slots;
    file_loop = loop;
    file = eddy_file_adopt(loop, fd);
    check_started(file);
}

void start_read(size_t slot, char *buffer, size_t size, uint64_t offset)
{
    check_started(eddy_file_read(file, buffer, size, offset, on_done, (void *)slot));
}

void start_write(size_t slot, char *data, size_t size, uint64_t offset)
{
    check_started(eddy_file_write(file, data, size, offset, on_done, (void *)slot));
}

void start_stat(size_t slot, const char *path)
{
    check_started(eddy_path_stat(file_loop, path, 0, on_done, (void *)slot));
}

void start_copy(size_t slot, const char *from, const char *to)
{
    check_started(eddy_path_copy(file_loop, from, to, 0, on_done, (void *)slot));
}
