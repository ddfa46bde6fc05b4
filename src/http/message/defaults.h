/* An option that is left at zero takes its default. */
#ifndef EDDY_HTTP_DEFAULTS_H
#define EDDY_HTTP_DEFAULTS_H

#include <eddy/loop.h>

#include <stddef.h>

static inline size_t size_or(size_t given, size_t usual)
{
    return given ? given : usual;
}

static inline eddy_ns time_or(eddy_ns given, eddy_ns usual)
{
    return given ? given : usual;
}

#endif
