/* What a library provides for the emitter's workloads. A helper has one set of events. */
#ifndef BENCH_EMITTER_H
#define BENCH_EMITTER_H

#include "harness.h"

/* The only listener. */
void count_call(void *payload, void *arg);

/* Adds it to the event, which is made if need be. Returns what remove_listener() wants. */
void *add_listener(const char *name, void *arg);

void remove_listener(const char *name, void *added);

/* Emits the event `times` times, after one look-up. */
void emit_held(const char *name, void *payload, uint64_t times);

void emit_by_name(const char *name, void *payload);

#endif
