/* Messages on standard error, and the ways that the program gives up. */
#ifndef BENCH_MESSAGES_H
#define BENCH_MESSAGES_H

#include <stddef.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum {
    MESSAGE_SIZE = 512
};

/* What each message starts with. */
extern const char *program_name;

void warn_user(const char *format, ...) PRINTF_LIKE(1);

/* Exits with status 1. */
_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1);

/* Exits with status 2. */
_Noreturn void refuse_usage(const char *format, ...) PRINTF_LIKE(1);

/* Shows how far the run is, if standard error is a terminal. */
void show_progress(size_t done, size_t total, const char *label);
void clear_progress(void);

/* Returns `items` with room for `count` of them, or gives up. */
void *resize_array(void *items, size_t count, size_t size);

#endif
