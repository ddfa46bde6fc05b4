/* Datagram sockets for tests: the library's, which record their events, and plain ones. */
#ifndef TESTS_UDP_RIG_H
#define TESTS_UDP_RIG_H

#include "support/test.h"

#include <eddy/udp.h>

#define UDP_OPTIONS(...) (&(eddy_udp_options){.size = sizeof(eddy_udp_options), __VA_ARGS__})

struct log {
    int datagrams, drains, errors, closes, connects;
    /** The start of each datagram in brackets, while there is room. */
    char text[512];
    eddy_datagram last;
    int error;
    char message[512];
    eddy_address peer;
    /** Each datagram is sent back. */
    bool echoes;
    /** If set, it is called after each datagram. */
    void (*then)(eddy_udp *udp);
};

/** Their `arg` is a struct log. */
extern const eddy_udp_handlers logging;

/** Both must succeed. */
eddy_udp *bind_logged(eddy_loop *loop, const char *address, const eddy_udp_options *options,
                      struct log *log);
eddy_udp *connect_logged(eddy_loop *loop, const char *address, struct log *log);

eddy_address address_from(const char *text);

/** The text is valid until the next call. */
const char *text_of(const eddy_address *address);

/** The socket's port on another host. The text is valid until the next call. */
const char *port_on(const char *host, const eddy_udp *udp);

/** A new "unix:path" in a folder that is removed when the test's process ends. */
const char *new_unix_address(void);

/** A blocking socket that the harness closes. */
struct plain {
    int fd;
    eddy_address address;
};

struct plain open_plain(const char *address);
void plain_send(struct plain from, const eddy_address *to, const char *text);

/** Returns the next datagram as text, or NULL if none has come. */
const char *plain_receive(struct plain plain);

bool has_datagram(int fd);

#endif
