/* Stands in for the system calls that streams, servers and the connector make, and spoils them. */
#ifndef TESTS_NET_FAILING_CALLS_H
#define TESTS_NET_FAILING_CALLS_H

#include <stdbool.h>
#include <stddef.h>

/** In place of an errno: the call moves only half of its bytes. */
enum {
    SHORT_TRANSFER = -1
};

/**
 * Of the library's calls that can give `fault`, lets `successes` through and spoils the next, and
 * then, unless `period` is 0, one in every `period`.
 */
void spoil_calls(int fault, size_t successes, size_t period);

/** Spoils each of the library's calls to one function, and no others. */
void spoil_every(const char *name, int fault);

/** Holds that back for the test's own calls, or lets it go on. */
void spare_calls(bool spared);

/** The name of the last call that was spoiled, or NULL. */
const char *spoiled_call(void);

/** Has connect() first bind to the address that it calls, as TCP now and then does by chance. */
void connect_to_self(void);

#endif
