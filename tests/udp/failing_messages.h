/* Stands in for sendmmsg() and recvmmsg(), counts them and spoils them. */
#ifndef TESTS_UDP_FAILING_MESSAGES_H
#define TESTS_UDP_FAILING_MESSAGES_H

#include <stdbool.h>

struct message_calls {
    int sends, receives, segmented;
    /** Each returns the errno for the next message or call, or 0. NULL spoils nothing. */
    int (*send_fault)(bool segmented);
    int (*receive_fault)(void);
};

extern struct message_calls message_calls;

#endif
