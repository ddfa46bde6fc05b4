/* The reasons for which a socket fails. */
#ifndef EDDY_HTTP_WEBSOCKET_FAULT_H
#define EDDY_HTTP_WEBSOCKET_FAULT_H

typedef enum ws_fault {
    FAULT_NONE,
    FAULT_RESERVED_BIT,
    FAULT_OPCODE,
    FAULT_UNMASKED,
    FAULT_MASKED,
    FAULT_LENGTH,
    FAULT_CONTROL,
    FAULT_SEQUENCE,
    FAULT_CLOSE_CODE,
    FAULT_UTF8,
    FAULT_DEFLATE,
    FAULT_TOO_BIG,
    FAULT_MEMORY,
    FAULT_RANDOM,
    FAULT_BEHIND,
    FAULT_SILENT,
    FAULT_SLOW_CLOSE,
    FAULT_CUT,
    FAULT_ABORTED,
    FAULT_SHUT_DOWN,
    FAULT_LOOP_FREED,
} ws_fault;

typedef struct ws_outcome {
    /* As the `close` handler gets them. */
    int error, code;
    const char *reason;
} ws_outcome;

/* Indexed by ws_fault. Each reason fits in a Close frame. */
extern const ws_outcome eddy_ws_faults[];

#endif
