/* A network namespace that nothing can leave. It needs Linux. */
#ifndef TESTS_SUPPORT_PRIVATE_NETWORK_H
#define TESTS_SUPPORT_PRIVATE_NETWORK_H

#include "test.h"

#include <sched.h>

static inline void run_ip(const char *commands)
{
    struct program_result result = run_program(
        ARGV("sh", "-c", "printf '%s\\n' \"$1\" | PATH=$PATH:/usr/sbin:/sbin ip -batch -", "sh",
             commands));
    if (result.status)
        skip_test("can't set up a private network: %s", result.output);
}

static inline void enter_private_network(void)
{
    if (unshare(CLONE_NEWNET) < 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
        skip_test("can't make a network namespace: %s", strerror(errno));
    run_ip("link set lo up");
}

#endif
