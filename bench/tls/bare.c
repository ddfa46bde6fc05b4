/* The floor: OpenSSL on a bare epoll loop. With $RELEASE_BUFFERS it is the floor for memory. */
#include "serving.h"

#include <openssl/err.h>

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 1024
};

static bool watch(int queue, int fd, SSL *ssl)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = ssl};
    return epoll_ctl(queue, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void accept_one(int queue, int listener, SSL_CTX *context)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (fd < 0)
        return;
    SSL *ssl = SSL_new(context);
    if (!ssl || !SSL_set_fd(ssl, fd) || !watch(queue, fd, ssl))
        abort();
    SSL_set_accept_state(ssl);
}

static bool serve(SSL *ssl)
{
    static char input[16384];
    do {
        int size = SSL_read(ssl, input, sizeof input);
        if (size <= 0)
            return SSL_get_error(ssl, size) == SSL_ERROR_WANT_READ;
        if (SSL_write(ssl, answer_size ? answer : input, answer_size ? (int)answer_size : size) <=
            0)
            return false;
    } while (SSL_has_pending(ssl));
    return true;
}

int main(int argc, char **argv)
{
    SSL_CTX *context = set_up(argc, argv);
    int queue = epoll_create1(0), listener = context ? listen_on_free_port() : -1;
    if (listener < 0 || !watch(queue, listener, NULL))
        return 1;
    /* One system call reads a record, and not one for its header and another for the rest. */
    SSL_CTX_set_read_ahead(context, 1);
    if (getenv("RELEASE_BUFFERS"))
        SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    for (struct epoll_event events[MOST_EVENTS];;) {
        int count = epoll_wait(queue, events, MOST_EVENTS, -1);
        for (int i = 0; i < count; i++) {
            SSL *ssl = events[i].data.ptr;
            if (!ssl) {
                accept_one(queue, listener, context);
            } else if (!serve(ssl)) {
                close(SSL_get_fd(ssl));
                SSL_free(ssl);
                ERR_clear_error();
            }
        }
    }
}
