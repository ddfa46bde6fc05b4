#include "inbox.h"

#include "messages.h"

#include "base/memory.h"
#include "net/address.h"
#include "transport/passing.h"

#include <errno.h>
#include <string.h>

enum {
    /* Any UDP message fits. The extra keeps the slots' first bytes out of each other's cache sets.
     */
    SLOT_SIZE = 65536 + 320
};

struct receiver {
    struct mmsghdr messages[INBOX_MESSAGES];
    struct iovec pieces[INBOX_MESSAGES];
    struct arrival arrivals[INBOX_MESSAGES];
    struct received_control controls[INBOX_MESSAGES];
    char bytes[INBOX_MESSAGES * SLOT_SIZE];
};

/* Puts back what the kernel changes. */
static void rearm(struct msghdr *message)
{
    message->msg_namelen = sizeof(struct sockaddr_in6);
    message->msg_controllen = sizeof(struct received_control);
}

struct receiver *eddy_receiver_new(void)
{
    /* Not zeroed, so that a page becomes resident only once a datagram has needed it. */
    struct receiver *receiver = eddy_resize(NULL, 1, sizeof *receiver);
    if (!receiver)
        return NULL;
    memset(receiver, 0, offsetof(struct receiver, bytes));
    for (size_t i = 0; i < INBOX_MESSAGES; i++) {
        struct msghdr *message = &receiver->messages[i].msg_hdr;
        receiver->pieces[i] = (struct iovec){receiver->bytes + i * SLOT_SIZE, SLOT_SIZE};
        message->msg_name = &receiver->arrivals[i].datagram.from.v6;
        message->msg_iov = &receiver->pieces[i];
        message->msg_iovlen = 1;
        message->msg_control = receiver->controls[i].bytes;
        rearm(message);
    }
    return receiver;
}

void eddy_receiver_trim(struct receiver *receiver)
{
    eddy_discard_pages(receiver->bytes, sizeof receiver->bytes);
}

static void unpack(struct arrival *arrival, struct mmsghdr *received, const eddy_address *local)
{
    struct msghdr *message = &received->msg_hdr;
    eddy_datagram *datagram = &arrival->datagram;
    datagram->from.length = message->msg_namelen;
    if (datagram->from.any.sa_family == AF_INET6)
        eddy_address_unmap(&datagram->from);
    datagram->to = *local;
    datagram->interface = 0;
    datagram->to_many = false;
    size_t segment = message->msg_controllen ? eddy_read_control(message, datagram) : 0;
    arrival->rest = message->msg_iov->iov_base;
    arrival->cut = message->msg_flags & MSG_TRUNC;
    arrival->left = arrival->cut ? 0 : (size_t)received->msg_len;
    arrival->segment = segment ? segment : arrival->left;
}

/* A stranger could send descriptors in control messages. */
static int receive_without_control(int fd, struct mmsghdr *received)
{
    if (!UNWANTED_FDS_LEAK)
        return eddy_receive_messages(fd, received, 1);
    ssize_t size = eddy_passing_receive_data(fd, &received->msg_hdr);
    received->msg_len = (unsigned)size;
    return size < 0 ? (int)size : 1;
}

/* A Unix datagram may be as long as its sender's buffer, so it gets all the slots. */
static int receive_unix(struct receiver *receiver, int fd, const eddy_address *local)
{
    eddy_address *from = &receiver->arrivals[0].datagram.from;
    memset(from, 0, sizeof *from);
    struct iovec piece = {receiver->bytes, sizeof receiver->bytes};
    struct mmsghdr received = {.msg_hdr = {.msg_name = &from->local,
                                           .msg_namelen = sizeof from->local,
                                           .msg_iov = &piece,
                                           .msg_iovlen = 1}};
    int count = receive_without_control(fd, &received);
    if (count < 0)
        return count;
    socklen_t *length = &received.msg_hdr.msg_namelen;
    if (*length > sizeof from->local)
        *length = sizeof from->local;
    else if (!*length || (!EDDY_HAVE_ABSTRACT_SOCKETS && !*from->local.sun_path))
        *length = offsetof(struct sockaddr_un, sun_path);
    from->any.sa_family = AF_UNIX;
    unpack(receiver->arrivals, &received, local);
    return count;
}

static int receive_udp(struct receiver *receiver, int fd, const eddy_address *local)
{
    int count = eddy_receive_messages(fd, receiver->messages, INBOX_MESSAGES);
    for (int i = 0; i < count; i++) {
        unpack(&receiver->arrivals[i], &receiver->messages[i], local);
        rearm(&receiver->messages[i].msg_hdr);
    }
    if (count < 0)
        eddy_discard_queued_errors(fd);
    /* After shutdown(), the BSDs give empty messages from nobody. */
    const struct arrival *first = receiver->arrivals;
    return count > 0 && !first->datagram.from.length && !first->left ? -ESHUTDOWN : count;
}

static size_t bytes_in(const struct inbox *inbox)
{
    size_t bytes = 0;
    for (const struct arrival *arrival = inbox->next; arrival != inbox->end; arrival++)
        bytes += arrival->left;
    return bytes;
}

ssize_t eddy_inbox_fill(struct inbox *inbox, struct receiver *receiver, int fd,
                        const eddy_address *local, bool is_ready)
{
    int count = local->any.sa_family == AF_UNIX ? receive_unix(receiver, fd, local)
                                                : receive_udp(receiver, fd, local);
    if (count < 0)
        return count == -EAGAIN && is_ready && eddy_is_shut_down(fd) ? -ESHUTDOWN : count;
    *inbox = (struct inbox){receiver->arrivals, receiver->arrivals + count};
    return (ssize_t)bytes_in(inbox);
}

struct inbox *eddy_inbox_copy(const struct inbox *inbox)
{
    size_t count = (size_t)(inbox->end - inbox->next);
    struct {
        struct inbox inbox;
        struct arrival arrivals[];
    } *copy = eddy_resize(NULL, 1, sizeof *copy + count * sizeof *inbox->next + bytes_in(inbox));
    if (!copy)
        return NULL;
    copy->inbox = (struct inbox){copy->arrivals, copy->arrivals + count};
    char *bytes = (char *)copy->inbox.end;
    for (size_t i = 0; i < count; i++) {
        copy->arrivals[i] = inbox->next[i];
        copy->arrivals[i].rest = memcpy(bytes, inbox->next[i].rest, inbox->next[i].left);
        bytes += inbox->next[i].left;
    }
    return &copy->inbox;
}
