#include "files.h"

static uv_loop_t *file_loop;
static uv_file file;
static uv_fs_t *requests;

static void on_done(uv_fs_t *request)
{
    ssize_t result = request->result;
    if (result < 0)
        fail("%s", uv_strerror((int)result));
    uv_fs_req_cleanup(request);
    operation_ended((size_t)(request - requests), (uint64_t)result);
}

void files_set_up(event_loop *loop, int fd, size_t slots)
{
    file_loop = loop;
    file = fd;
    requests = allocate(slots, sizeof *requests);
}

void start_read(size_t slot, char *buffer, size_t size, uint64_t offset)
{
    uv_buf_t piece = uv_buf_init(buffer, (unsigned)size);
    checked(uv_fs_read(file_loop, &requests[slot], file, &piece, 1, (int64_t)offset, on_done));
}

void start_write(size_t slot, char *data, size_t size, uint64_t offset)
{
    uv_buf_t piece = uv_buf_init(data, (unsigned)size);
    checked(uv_fs_write(file_loop, &requests[slot], file, &piece, 1, (int64_t)offset, on_done));
}

void start_stat(size_t slot, const char *path)
{
    checked(uv_fs_stat(file_loop, &requests[slot], path, on_done));
}

void start_copy(size_t slot, const char *from, const char *to)
{
    checked(uv_fs_copyfile(file_loop, &requests[slot], from, to, UV_FS_COPYFILE_FICLONE, on_done));
}
