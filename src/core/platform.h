/* The core's differences between systems, each behind one function. */
#ifndef EDDY_CORE_PLATFORM_H
#define EDDY_CORE_PLATFORM_H

#include "base/compiler.h"
#include "base/spin.h"

#include <eddy/loop.h>

/* Opens a non-blocking read end and write end, which may be one descriptor. Fails with -1. */
int eddy_open_wake_channel(int fds[2]);

/* getenv(), except that a set-uid or set-gid program gets NULL. */
const char *eddy_trusted_getenv(const char *name);

/* How much later than asked the kernel may end this thread's timeouts. */
eddy_ns eddy_timer_slack(void);

/* Waits for another thread's brief step, more politely as `round` rises. */
void eddy_back_off(unsigned round);

#endif
