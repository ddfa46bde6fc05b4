/* What a wait of a few microseconds for another thread needs. */
#ifndef EDDY_BASE_SPIN_H
#define EDDY_BASE_SPIN_H

#include <eddy/loop.h>

#include <time.h>

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static inline eddy_ns real_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return EDDY_SEC(1) * now.tv_sec + now.tv_nsec;
}

#endif
