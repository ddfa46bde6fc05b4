#include "blocking.h"

#include "platform.h"
#include "transport/descriptor.h"
#include "transport/system.h"

#include <eddy/error.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

void eddy_set_blocking(int fd, bool blocking)
{
    int flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

static bool is_nonblocking(int fd, struct stat *status)
{
    return (fcntl(fd, F_GETFL) & O_NONBLOCK) && fstat(fd, status) == 0;
}

static bool is_hung_up(int fd)
{
    return eddy_descriptor_events(fd, POLLIN) & POLLHUP;
}

int eddy_open_blocking_twin(int fd, int *twin)
{
    *twin = -1;
    struct stat status;
    if (!is_nonblocking(fd, &status))
        return 0;
    /* Opening a master again would make a new pty. */
    if (!S_ISFIFO(status.st_mode) && (!isatty(fd) || eddy_is_pty_master(fd)))
        return 0;
    /* A blocking open would wait for a FIFO's other end, or a line's carrier. */
    *twin = eddy_reopen(fd, (fcntl(fd, F_GETFL) & O_ACCMODE) | O_NONBLOCK);
    if (*twin < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        return eddy_fail_system(errno, "can't open a blocking copy of fd %d for a child", fd);
    /* A FIFO that is opened after its last writer has gone never polls as ended. */
    if (*twin >= 0 && is_hung_up(fd) && !is_hung_up(*twin)) {
        close(*twin);
        *twin = -1;
    }
    if (*twin >= 0)
        eddy_set_blocking(*twin, true);
    return 0;
}

bool eddy_is_own_nonblocking_socket(int fd)
{
    struct stat status, standard;
    if (!is_nonblocking(fd, &status) || !S_ISSOCK(status.st_mode))
        return false;
    /* The BSDs give every TCP socket the inode 0, and then this errs on the side of others. */
    for (int number = 0; number <= STDERR_FILENO; number++)
        if (fstat(number, &standard) == 0 && S_ISSOCK(standard.st_mode) &&
            standard.st_dev == status.st_dev && standard.st_ino == status.st_ino)
            return false;
    /* A server that listens on it would hang in accept(). */
    struct sockaddr_storage peer;
    return getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
}
