/* The clocks that runs are measured with, in nanoseconds. */
#ifndef BENCH_CLOCKS_H
#define BENCH_CLOCKS_H

#include <stdint.h>
#include <time.h>

int64_t time_on_clock(clockid_t clock);

int64_t wall_time(void);

/* User and kernel time of every thread, so that work handed to another thread counts. */
int64_t process_cpu_time(void);

int64_t thread_cpu_time(void);

void sleep_for(int64_t time);

#endif
