#include "messages.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PROGRESS_WIDTH = 20,
    LABEL_WIDTH = 46,
    LINE_WIDTH = 79,
};

const char *program_name = "eddy-bench";

static bool progress_shown;

void show_progress(size_t done, size_t total, const char *label)
{
    if (!isatty(STDERR_FILENO))
        return;
    int filled = (int)(done * PROGRESS_WIDTH / total);
    (void)fprintf(stderr, "\r[%-*.*s] %3zu/%-3zu %-*.*s", PROGRESS_WIDTH, filled,
                  "####################", done + 1, total, LABEL_WIDTH, LABEL_WIDTH, label);
    progress_shown = true;
}

void clear_progress(void)
{
    if (progress_shown)
        (void)fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
    progress_shown = false;
}

__attribute__((format(printf, 1, 0))) static void write_message(const char *format,
                                                                va_list arguments)
{
    clear_progress();
    (void)fprintf(stderr, "%s: ", program_name);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
}

void warn_user(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(format, arguments);
    va_end(arguments);
}

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void refuse_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "Try '%s --help'.\n", program_name);
    exit(2);
}

void *resize_array(void *items, size_t count, size_t size)
{
    void *resized = realloc(items, count * size);
    if (!resized)
        give_up("out of memory");
    return resized;
}
