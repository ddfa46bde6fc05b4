/* Addresses are only parsed. One that is taken means the same once it is written out again. */
#include "fuzz.h"

#include "net/address.h"

#include <net/if.h>

/* Keeps made-up names from the kernel. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
unsigned if_nametoindex(const char *name)
{
    return strcmp(name, "lo") == 0;
}

static void try_as(const char *text, int type)
{
    struct endpoint first, second;
    int error = eddy_endpoint_parse_as(&first, text, type);
    if (error) {
        REQUIRE(error == -EINVAL && strstr(eddy_last_error(), "bad address"));
        return;
    }
    if (!first.address.length) {
        const char *colon = strrchr(text, ':');
        REQUIRE(*first.host && !strpbrk(first.host, " \t\r\n:/@[]"));
        REQUIRE(first.port == (colon ? strtoul(colon + 1, NULL, 10) : 0));
        return;
    }
    char once[EDDY_ADDRESS_SIZE];
    REQUIRE(eddy_address_format(&first.address, once, sizeof once) == 0);
    REQUIRE(eddy_endpoint_parse_as(&second, once, type) == 0 && second.port == first.port);
    REQUIRE(eddy_address_compare(&first.address, &second.address) == 0);
}

void try_input(const char *text, size_t size)
{
    try_as(text, SOCK_STREAM);
    try_as(text, SOCK_DGRAM);
    try_as(text, 0);
}
