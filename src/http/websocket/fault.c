#include "fault.h"

#include <errno.h>

const ws_outcome eddy_ws_faults[] = {
    [FAULT_RESERVED_BIT] = {-EPROTO, 1002, "a frame has a reserved bit set"},
    [FAULT_OPCODE] = {-EPROTO, 1002, "a frame has an unknown opcode"},
    [FAULT_UNMASKED] = {-EPROTO, 1002, "a client's frame isn't masked"},
    [FAULT_MASKED] = {-EPROTO, 1002, "a server's frame is masked"},
    [FAULT_LENGTH] = {-EPROTO, 1002, "a frame's length is malformed"},
    [FAULT_CONTROL] = {-EPROTO, 1002, "a control frame is fragmented or too long"},
    [FAULT_SEQUENCE] = {-EPROTO, 1002, "a message's fragments are out of order"},
    [FAULT_CLOSE_CODE] = {-EPROTO, 1002, "the close code isn't one that may be sent"},
    [FAULT_UTF8] = {-EILSEQ, 1007, "the text isn't UTF-8"},
    [FAULT_DEFLATE] = {-EPROTO, 1007, "a compressed message is corrupt"},
    [FAULT_TOO_BIG] = {-EMSGSIZE, 1009, "a message is longer than max_message"},
    [FAULT_MEMORY] = {-ENOMEM, 1011, "out of memory"},
    [FAULT_RANDOM] = {-EIO, 1006, "the system gives no random bytes to mask a frame with"},
    [FAULT_BEHIND] = {-ENOBUFS, 1006, "the peer has fallen behind by more than max_queued"},
    [FAULT_SILENT] = {-ETIMEDOUT, 1006, "the peer didn't answer a ping"},
    [FAULT_SLOW_CLOSE] = {-ETIMEDOUT, 1006, "the peer didn't finish the closing handshake"},
    [FAULT_CUT] = {-ECONNRESET, 1006, "the peer went without a closing handshake"},
    [FAULT_ABORTED] = {-ECANCELED, 1006, "the socket was aborted"},
    [FAULT_SHUT_DOWN] = {-ECANCELED, 1001, "the server is shutting down"},
    [FAULT_LOOP_FREED] = {-ECANCELED, 1001, "the loop is being freed"},
};
