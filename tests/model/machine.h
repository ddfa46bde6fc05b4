/* What a random program runs on: a real loop with real descriptors, or a model of both. */
#ifndef TESTS_MODEL_MACHINE_H
#define TESTS_MODEL_MACHINE_H

#include <eddy/loop.h>

/* A slot is a descriptor number, which holds one file after another. */
enum {
    SLOTS = 4,
    MOST_TIMERS = 128,
    MOST_CALLS = 256
};

typedef enum {
    READ_SIDE,
    WRITE_SIDE,
    SIDES
} side;
typedef enum {
    DEFERRED,
    POSTED,
    IMMEDIATE,
    QUEUES
} queue_kind;
typedef enum {
    SOCKET,
    NULL_DEVICE
} file_kind;
typedef enum {
    SEND_BYTE,
    TAKE_BYTE,
    HALF_CLOSE,
    HANG_UP,
    TRAFFIC_KINDS
} traffic_kind;

typedef enum {
    ONCE,
    PERIODIC,
    TIME_LIMIT,
    /* Under the virtual clock, this is a delay like any other. */
    WALL_CLOCK,
    TIMER_KINDS
} timer_kind;

typedef struct machine {
    void (*start)(void);
    void (*finish)(void);

    void (*open_file)(int slot, file_kind kind);
    /* A duplicate keeps the file, and any kernel registration of it, alive. */
    void (*close_file)(int slot, bool keep_duplicate);
    void (*traffic)(int slot, traffic_kind kind);

    /* Returns 0 or -EBADF. */
    int (*listen)(int slot, side which, int tag);
    void (*unlisten)(int slot, bool reader, bool writer);

    /* Timers are numbered in the order made. */
    void (*add_timer)(int timer, eddy_ns delay, timer_kind kind);
    bool (*restart_timer)(int timer, eddy_ns delay);
    bool (*cancel_timer)(int timer);
    eddy_ns (*timer_left)(int timer);

    void (*enqueue)(queue_kind queue, int tag);
    void (*advance)(eddy_ns time);
    eddy_ns (*now)(void);
    void (*stop)(void);
    int (*tick)(eddy_ns max_wait);
    int (*run)(void);
} machine;

extern const machine real_machine, model_machine;

/* The program's callbacks, which a machine calls. */
bool program_on_io(int slot, side which, int tag);
void program_on_timer(int timer);
void program_on_call(int tag);

#endif
