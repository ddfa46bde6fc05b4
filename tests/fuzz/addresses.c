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

void try_input(const char *text, size_t size)
{
    struct endpoint first, second;
    int error = eddy_endpoint_parse(&first, text);
    if (error) {
        REQUIRE(error == -EINVAL && strstr(eddy_last_error(), "bad address"));
        return;
    }
    if (!first.address.length) {
        REQUIRE(*first.host && !strpbrk(first.host, " \t\r\n:/@[]"));
        REQUIRE(first.port == strtoul(strrchr(text, ':') + 1, NULL, 10));
        return;
    }
    char once[EDDY_ADDRESS_SIZE], twice[EDDY_ADDRESS_SIZE];
    REQUIRE(eddy_address_format(&first.address, once, sizeof once) == 0);

    /* "unix://" is a prefix of its own, which takes the slashes of such a path. */
    if (strncmp(once, "unix://", 7) == 0)
        return;
    REQUIRE(eddy_endpoint_parse(&second, once) == 0 && second.port == first.port);
    REQUIRE(eddy_address_format(&second.address, twice, sizeof twice) == 0);
    REQUIRE(strcmp(once, twice) == 0);
}
