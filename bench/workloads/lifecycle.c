/* Making a loop and freeing it. */
#include "workloads.h"

#include "adapter.h"

#include <unistd.h>

static uint64_t make_and_free(uint64_t wanted)
{
    for (uint64_t i = 0; i < wanted; i++)
        loop_close(loop_open());
    return wanted;
}

static int lowest_free_fd(void)
{
    int fd = dup(STDIN_FILENO);
    if (fd < 0)
        fail_system("dup");
    close(fd);
    return fd;
}

WORKLOAD(loop_new_free)
{
    /* A library may keep descriptors for the whole process from its first loop on. */
    make_and_free(1);
    int lowest = lowest_free_fd();
    serve_cost(make_and_free);
    if (lowest_free_fd() != lowest)
        fail("freed loops left descriptors open");
}
