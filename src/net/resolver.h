/* Look-ups for the library's own use. They go to the loop's resolver, as the program's do. */
#ifndef EDDY_NET_RESOLVER_H
#define EDDY_NET_RESOLVER_H

#include "address.h"

#include <eddy/resolver.h>

enum {
    /* For each family. A name's further addresses aren't tried. */
    MOST_ADDRESSES = 16,
    REASON_SIZE = 128,
};

struct answer {
    /* 0, or a negative errno and a few words. */
    int error;
    char reason[REASON_SIZE];
    size_t count;
    eddy_address addresses[MOST_ADDRESSES];
};

typedef void (*eddy_answer_fn)(int family, const struct answer *answer, void *arg);

/* Finds the endpoint's addresses of one family, with no time limit. Fails with 0 and errno. */
eddy_lookup eddy_resolve(eddy_loop *loop, const struct endpoint *endpoint, int family,
                         eddy_answer_fn fn, void *arg);

/* Ends a look-up at once, without its callback. A dead id is harmless. */
void eddy_forget_lookup(eddy_loop *loop, eddy_lookup id);

/* Reports an answer with no addresses as "can't `action` `endpoint`: why". */
int eddy_answer_fail(const struct answer *answer, const char *action,
                     const struct endpoint *endpoint);

/* Does an answer with no addresses say only that there are none? */
bool eddy_answer_is_denial(const struct answer *answer);

#endif
