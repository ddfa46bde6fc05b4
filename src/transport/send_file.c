/* Putting part of a file into a stream's queue. */
#include "base/descriptor.h"
#include "stream/stream.h"

#include <sys/stat.h>

enum {
    /* Up to here, a copy costs less than the calls that hold a file open and keep SIGPIPE off. */
    SHORT_FILE = 16 * 1024,
};

_Static_assert(sizeof(struct file_part) <= CHUNK_MIN, "a part lives in the smallest chunk");

static ssize_t read_part(struct file_part *part, char *buffer, size_t size)
{
    ssize_t result;
    do
        result = pread(part->fd, buffer, size, (off_t)part->offset);
    while (result < 0 && errno == EINTR);
    return result < 0 ? -errno : result;
}

static void close_part(void *part)
{
    close(((struct file_part *)part)->fd);
}

static int check_file(int fd, uint64_t offset, uint64_t length)
{
    struct stat status;
    int mode = fcntl(fd, F_GETFL);
    if (mode < 0 || fstat(fd, &status) < 0)
        return eddy_fail_system(errno, "can't send fd %d", fd);
    if ((mode & O_ACCMODE) == O_WRONLY)
        return eddy_fail(EBADF, "can't send fd %d: it isn't open for reading", fd);
    if (!S_ISREG(status.st_mode))
        return eddy_fail(EINVAL, "can't send fd %d: it isn't a regular file", fd);
    if (offset > INT64_MAX || length > INT64_MAX - offset)
        return eddy_fail(EINVAL, "can't send fd %d: the range is past any file's end", fd);
    return 0;
}

int eddy_stream_send_file(eddy_stream *stream, int fd, uint64_t offset, uint64_t length)
{
    int error = eddy_output_check(stream);
    if (!error && length > INT64_MAX - eddy_stream_queued(stream))
        error = eddy_fail(EINVAL, "can't send fd %d: the queue would be longer than any file", fd);
    if (error || (error = check_file(fd, offset, length)))
        return error;
    const struct output *output = stream->output;
    if (length && length <= SHORT_FILE && (!output || output->queued <= output->high_water)) {
        char *room = eddy_stream_reserve(stream, (size_t)length);
        if (!room)
            return -errno;
        /* If this falls short, so will the send below, which reports it. */
        if (pread(fd, room, (size_t)length, (off_t)offset) == (ssize_t)length)
            return eddy_stream_commit(stream, (size_t)length);
    }
    int file = fd_duplicate(fd);
    if (file < 0)
        return eddy_fail_system(errno, "can't send fd %d", fd);
    struct chunk *chunk = eddy_output_refer(stream, CHUNK_FILE, length);
    if (!chunk) {
        error = -errno;
        close(file);
        return error;
    }
    struct file_part *part = chunk->owner = chunk->bytes;
    *part = (struct file_part){.read = read_part, .offset = offset, .fd = file};
    chunk->release = close_part;
    return eddy_output_fullness(stream);
}
