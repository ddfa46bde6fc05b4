#include "sized.h"

#include "config.h"

#include <eddy/layer.h>

#include <errno.h>
#include <string.h>

int eddy_copy_sized(void *to, size_t size, const void *from, const char *type)
{
    if (!to || !type)
        return eddy_fail(EINVAL, "can't copy a struct: its destination or name is NULL");
    memset(to, 0, size);
    if (!from)
        return 0;

    size_t given = *(const size_t *)from;
    if (given < sizeof given || given > LARGEST_STRUCT)
        return eddy_fail(EINVAL, "%s.size is %zu: set it to sizeof(%s)", type, given, type);
    for (size_t at = size; at < given; at++)
        if (((const unsigned char *)from)[at])
            return eddy_fail(EINVAL, "%s sets a field that eddy %s lacks", type, EDDY_VERSION);
    memcpy(to, from, given < size ? given : size);
    return 0;
}
