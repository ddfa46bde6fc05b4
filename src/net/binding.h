/* A socket that is bound to an address, with the file that it made if it is a Unix socket. */
#ifndef EDDY_NET_BINDING_H
#define EDDY_NET_BINDING_H

#include "address.h"

#include <sys/types.h>

struct binding_options {
    /* SOCK_STREAM, which also listens, or SOCK_DGRAM. */
    int type;
    /* 0 is the system's most. */
    size_t backlog;
    /* Of a Unix socket's file. 0 leaves it to the umask. */
    unsigned mode;
    bool reuse_port, ipv6_only, nagle;
    /* Optional: sets more options on a new socket before it is bound. Returns 0 or -errno. */
    int (*prepare)(int fd, int family, const void *arg);
    const void *arg;
};

struct binding {
    /* -1 once closed. */
    int fd;
    /* Others may share it, and it may be in blocking mode. No option has been set on it. */
    bool inherited;
    /* The program has asked for the descriptor, and may have given it to a successor. */
    bool is_exposed;
    /* With the port that it got. */
    eddy_address address;
    char text[EDDY_ADDRESS_SIZE];
    /* The file to remove, if `pid` made one, and the folder that its path starts from. */
    struct {
        pid_t pid;
        int folder;
        dev_t device;
        ino_t inode;
    } file;
};

/*
 * Opens any address that eddy_listen() takes, and adopts "fd:3". A name is resolved during the
 * call. A failure of this or the next leaves the binding closed, and a sentence that names the
 * address.
 */
int eddy_binding_open(struct binding *binding, const char *address,
                      const struct binding_options *options);

/* Takes over a socket of that type, which must be listening if it is SOCK_STREAM. */
int eddy_binding_adopt(struct binding *binding, int fd, int type);

/* Opens a datagram socket that leaves its address to the system. */
int eddy_binding_open_any(struct binding *binding, int family);

/* Connects a datagram socket, which may give it a new address. A failure leaves it open. */
int eddy_binding_connect(struct binding *binding, const eddy_address *peer);

/* Returns the descriptor, for the program. Only the flag changes, so accessors may stay const. */
int eddy_binding_expose(const struct binding *binding);

/*
 * Closes the socket, and removes its file unless this is a forked child or the socket has been
 * handed on. It may be called twice.
 */
void eddy_binding_close(struct binding *binding);

/* Undoes an open whose caller then failed: as above, but an inherited socket stays open. */
void eddy_binding_undo(struct binding *binding);

#endif
