/* Running the program's handlers. */
#ifndef EDDY_HTTP_OBSERVED_H
#define EDDY_HTTP_OBSERVED_H

#include <eddy/layer.h>

/* Makes `call`, which is to `fn`, so that stall reports name `fn`: see eddy_handler_begin(). */
#define CALL_OBSERVED(loop, kind, subject, id, fn, call)                                           \
    do {                                                                                           \
        eddy_loop *observed_loop = (loop);                                                         \
        bool is_observed =                                                                         \
            eddy_handler_begin(observed_loop, kind, subject, id, (eddy_any_fn)(fn));               \
        call;                                                                                      \
        if (is_observed)                                                                           \
            eddy_handler_end(observed_loop);                                                       \
    } while (0)

#endif
