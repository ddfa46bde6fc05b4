/*
 * A hierarchical timing wheel that yields timers in exact deadline order. It never reads a clock,
 * and allocates nothing after eddy_wheel_reserve().
 *
 * It is lazy. The one rule is that a node's bucket starts no later than its deadline, so a node
 * that is spare, reused or put off stays where it is until the wheel reaches that bucket.
 *
 * Each level has slots 32 times as wide as the level below, and 64 of them: enough for the current
 * and the next slot of the level above. So a crowded bucket can be moved down a slice at a time
 * while its turn approaches, and no tick has to move a million timers.
 *
 * Timers with one delay reach their bucket in deadline order. Such a bucket is read from the front
 * like a queue, with no cascading or sorting.
 */
#ifndef EDDY_CORE_WHEEL_H
#define EDDY_CORE_WHEEL_H

#include "due_list.h"
#include "pool.h"

enum {
    WHEEL_LEVEL_BITS = 5,
    WHEEL_SLOTS = 64,
    WHEEL_LEVELS = 13,
    /* A bucket with more timers than this is crowded. */
    WHEEL_CROWD = 1024,
    /* The bucket of the expired time limits. It never starts, so a restart takes a timer out. */
    WHEEL_EXPIRED = 1 + WHEEL_LEVELS * WHEEL_SLOTS,
};

#define OUT_OF_ORDER UINT64_MAX

typedef struct wheel_bucket {
    /* The start of its slot, or its first deadline once it is being read from the front. */
    uint64_t start;
    /* The last deadline added, while all are in order and within the slot; or OUT_OF_ORDER. */
    uint64_t latest;
    /* A node may stay for a new deadline from this on. It is `start` once the order is given up. */
    uint64_t stays_from;
    uint32_t first, last;
    uint32_t count;
} wheel_bucket;

typedef struct timer_wheel {
    /* Bucket 0 stands for none, and never starts. The others are valid while occupied. */
    wheel_bucket *buckets;
    /* No bucket ends at or before the cursor. */
    uint64_t cursor;
    /* No bucket starts before this. */
    uint64_t first_start;
    /* A bit for each bucket. The last word is for WHEEL_EXPIRED. */
    uint64_t occupied[WHEEL_LEVELS + 1];
    unsigned occupied_levels;

    /* The owner sets this when it changes a node. */
    bool changed;
    uint64_t next_wake;
    /* How many nodes the search for the next deadline may visit, and when that is topped up. */
    size_t budget;
    uint64_t next_refill;

    due_list due;
    timer_pool pool;
} timer_wheel;

void eddy_wheel_init(timer_wheel *wheel);
void eddy_wheel_destroy(timer_wheel *wheel);

/* Allocates the buckets, and room to collect `batch` timers at once. */
int eddy_wheel_reserve(timer_wheel *wheel, size_t batch);

/* Moves a node to the bucket for `time`, which is at most its deadline. */
void eddy_wheel_move(timer_wheel *wheel, uint32_t index, uint64_t time);

/* Gives a node a new deadline. Only if its bucket starts later does it move, to that for `time`. */
void eddy_wheel_reschedule(timer_wheel *wheel, uint32_t index, uint64_t deadline, uint64_t time);

/* Puts a node that was collected at the end of the WHEEL_EXPIRED bucket. */
void eddy_wheel_expire(timer_wheel *wheel, uint32_t index);

static inline bool wheel_has_expired(const timer_wheel *wheel)
{
    return wheel->occupied[WHEEL_LEVELS];
}

/* Takes a node out of its bucket, if it is in one. */
void eddy_wheel_remove(timer_wheel *wheel, uint32_t index);

/*
 * Takes out a batch of the earliest timers that are due at `now`, marks them as due and leaves
 * them in `due`, sorted, with their deadlines as keys. Returns false if there are none.
 */
bool eddy_wheel_collect(timer_wheel *wheel, uint64_t now);

/* Puts the spare nodes back in their blocks, and so out of their buckets. */
void eddy_wheel_drop_spares(timer_wheel *wheel);

/* Sets the cursor of a wheel that has no live timers back to 0. */
void eddy_wheel_rewind(timer_wheel *wheel);

/* Moves a slice of each crowded bucket whose turn is near. */
void eddy_wheel_cascade_early(timer_wheel *wheel);

/*
 * Returns when the wheel next needs attention. That is the earliest deadline, unless finding it
 * would take too long, or a crowded bucket needs cascading before it.
 */
uint64_t eddy_wheel_next_wake(timer_wheel *wheel);

/* Keeps the cursor up with the clock where that is free, so that new timers get narrow buckets. */
static inline void wheel_catch_up(timer_wheel *wheel, uint64_t now)
{
    if (now < wheel->first_start && now > wheel->cursor)
        wheel->cursor = now;
}

static inline void bucket_append(timer_link *links, wheel_bucket *bucket, uint32_t index,
                                 uint64_t deadline)
{
    uint32_t last = bucket->last;
    bucket->last = index;
    bucket->count++;
    /* Branches, so that in a run of these no store has to wait for the one before. */
    if (deadline >= bucket->latest)
        bucket->latest = deadline;
    else if (bucket->latest != OUT_OF_ORDER)
        bucket->latest = OUT_OF_ORDER;
    links[index] = (timer_link){NO_NODE, last};
    links[last].next = index;
}

/* The times that belong to one level, for as long as the cursor stays. All zero stands for none. */
typedef struct wheel_reach {
    uint64_t start, length;
    unsigned level;
} wheel_reach;

wheel_reach eddy_wheel_reach(const timer_wheel *wheel, uint64_t time);

/* For when wheel_join() fails. Returns the reach that the node is in. */
wheel_reach eddy_wheel_place(timer_wheel *wheel, uint32_t index, uint64_t time);

/* Adds a node that is in no bucket to that of its deadline, if it is in reach and occupied. */
static inline bool wheel_join(timer_wheel *wheel, wheel_reach reach, timer_node *node,
                              uint32_t index, uint64_t deadline)
{
    unsigned slot = (unsigned)(deadline >> (reach.level * WHEEL_LEVEL_BITS)) % WHEEL_SLOTS;
    if (unlikely(deadline - reach.start >= reach.length ||
                 !(wheel->occupied[reach.level] >> slot & 1)))
        return false;
    unsigned id = 1 + reach.level * WHEEL_SLOTS + slot;
    node->bucket = (uint16_t)id;
    bucket_append(wheel->pool.links, &wheel->buckets[id], index, deadline);
    return true;
}

#endif
