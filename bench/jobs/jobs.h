/* What a library provides for the job workloads. */
#ifndef BENCH_JOBS_H
#define BENCH_JOBS_H

#include "adapter.h"

#include <stdint.h>

/* Jobs that have yet to be added, and jobs whose completion has run. */
extern uint64_t jobs_to_add, jobs_done;

/* Adds `count` empty jobs. Each completion adds another, while `jobs_to_add` lasts. */
void start_jobs(event_loop *loop, size_t count);

#endif
