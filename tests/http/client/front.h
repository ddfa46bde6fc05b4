/*
 * With EDDY_TEST_FILTERS or EDDY_TEST_TLS set, the client speaks through filters or TLS to a front,
 * which relays to the test's plain socket. It has a loop of its own, which runs only when told to,
 * so it keeps no test's loop alive and never races a virtual clock.
 */
#ifndef TESTS_HTTP_CLIENT_FRONT_H
#define TESTS_HTTP_CLIENT_FRONT_H

#include <eddy/http_client.h>

bool has_front(void);

/** "http" or "https". */
const char *peer_scheme(void);

/** Makes a client that can talk to a front. */
eddy_http_client *new_client(eddy_loop *loop, const eddy_http_client_options *options);

/** Returns a plain listener, and the port at which such a client reaches it while `loop` lasts. */
int listen_as_peer(eddy_loop *loop, int *port);

/** As tick_now(), with the front passing on what it has, before and after. */
bool step(eddy_loop *loop);

/** As eddy_run(), which must succeed. */
void run_out(eddy_loop *loop);

#endif
