/* Prints the descriptors that it has started with, and an "n" after each non-blocking one. */
#include <fcntl.h>
#include <stdio.h>

int main(void)
{
    for (int fd = 0; fd < 256; fd++) {
        int flags = fcntl(fd, F_GETFL);
        if (flags >= 0)
            printf("%s%d%s", fd ? " " : "", fd, flags & O_NONBLOCK ? "n" : "");
    }
    return 0;
}
