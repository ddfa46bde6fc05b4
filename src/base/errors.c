#include "errors.h"

#include <eddy/loop.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MESSAGE_SIZE = 1024,
    LONGEST_CHAIN = 8,
};

static _Thread_local char last_error[MESSAGE_SIZE];
static _Thread_local int last_errno;
static _Thread_local unsigned failure_count;
/* The kinds of object that the last failure has kept from being made. */
static _Thread_local const char *missing[LONGEST_CHAIN];
static _Thread_local unsigned missing_count;

atomic_uint eddy_open_chains;

static int fail_with_last_message(int error)
{
    failure_count++;
    errno = last_errno = error;
    return -error;
}

EDDY_PRINTF(3, 0)
static int record(int error, const char *reason, const char *format, va_list arguments)
{
    /* An argument may be the previous message, so it can't be formatted in place. */
    char message[MESSAGE_SIZE];
    int length = vsnprintf(message, sizeof message, format ? format : "failed", arguments);
    if (reason && length >= 0 && length < MESSAGE_SIZE)
        snprintf(message + length, sizeof message - (size_t)length, ": %s", reason);
    memcpy(last_error, message, strlen(message) + 1);
    eddy_end_chain();
    return fail_with_last_message(error);
}

int eddy_fail(int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = record(error, NULL, format, arguments);
    va_end(arguments);
    return result;
}

int eddy_fail_system(int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = record(error, strerror(error), format, arguments);
    va_end(arguments);
    return result;
}

static bool is_missing(const char *what)
{
    /* A program that has cleared errno has dealt with the failure. */
    for (unsigned i = 0; errno && i < missing_count; i++)
        if (strcmp(missing[i], what) == 0)
            return true;
    return false;
}

void *eddy_fail_to_make(const char *what)
{
    errno = last_errno;
    if (!what || is_missing(what) || missing_count == LONGEST_CHAIN)
        return NULL;
    if (!missing_count)
        atomic_fetch_add_explicit(&eddy_open_chains, 1, memory_order_relaxed);
    missing[missing_count++] = what;
    return NULL;
}

int eddy_fail_null(const char *what)
{
    if (what && is_missing(what))
        return fail_with_last_message(last_errno);
    return eddy_fail(EINVAL, "the %s is NULL", what ? what : "object");
}

int eddy_reject_null(const void *loop, const char *action)
{
    if (!loop && is_missing("loop"))
        return fail_with_last_message(EINVAL);
    return eddy_fail(EINVAL, "can't %s: the %s is NULL", action, loop ? "callback" : "loop");
}

void eddy_end_chain(void)
{
    if (missing_count)
        atomic_fetch_sub_explicit(&eddy_open_chains, 1, memory_order_relaxed);
    missing_count = 0;
}

unsigned eddy_failure_count(void)
{
    return failure_count;
}

const char *eddy_last_error(void)
{
    return last_error;
}
