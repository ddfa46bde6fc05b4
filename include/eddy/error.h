/* How backends and layers report a failure. */
#ifndef EDDY_ERROR_H
#define EDDY_ERROR_H

#include <eddy/api.h>

EDDY_BEGIN_DECLS

/**
 * Sets errno to `error`, a positive errno, and eddy_last_error() to the formatted sentence. Returns
 * `-error`. The arguments may include eddy_last_error() itself.
 */
EDDY_API EDDY_COLD int eddy_fail(int error, const char *format, ...) EDDY_PRINTF(2, 3);

/** As eddy_fail(), with a colon and the system's text for `error` added to the sentence. */
EDDY_API EDDY_COLD int eddy_fail_system(int error, const char *format, ...) EDDY_PRINTF(2, 3);

/**
 * Ends a call that has failed to make an object, such as a "stream". It returns NULL, and notes
 * that the last failure is why. `what` must be a string literal.
 */
EDDY_API EDDY_COLD void *eddy_fail_to_make(const char *what);

/**
 * Refuses a NULL `what`. If the last failure is why there is none, as eddy_fail_to_make() has
 * noted, that failure is repeated, so that a chain of calls needs only one check. Otherwise it
 * fails with -EINVAL. The library's own names are "loop", "stream", "socket server", "HTTP server"
 * and so on.
 *
 * So that an old failure is never blamed, a chain ends at this thread's next failure, when it makes
 * or ticks a loop, and when errno is set to 0.
 */
EDDY_API EDDY_COLD int eddy_fail_null(const char *what);

EDDY_END_DECLS

#endif
