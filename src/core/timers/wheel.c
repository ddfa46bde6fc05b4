#include "wheel.h"

#include <eddy/memory.h>

#include <errno.h>

enum {
    BUCKETS = WHEEL_EXPIRED + 1,
    /* Below this level a slot is a millisecond or less, and its timers come due together anyway. */
    FIRST_CASCADED_LEVEL = 5,
    /* How many timers of a crowded bucket are moved at a time. */
    SLICE = 256,
    /* How far ahead a walk prefetches: in the array of links, and in the due list. */
    LINKS_AHEAD = 256,
    ENTRIES_AHEAD = 24,
    /* Fewer timers than this are gathered with their neighbours, even if they are in order. */
    SHORTEST_QUEUE = 32,
};

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t slot_number(uint64_t time, unsigned level)
{
    return time >> (level * WHEEL_LEVEL_BITS);
}

static inline uint64_t slot_width(unsigned level)
{
    return UINT64_C(1) << (level * WHEEL_LEVEL_BITS);
}

static inline unsigned bucket_id(unsigned level, uint64_t number)
{
    return 1 + level * WHEEL_SLOTS + (unsigned)(number % WHEEL_SLOTS);
}

static inline unsigned level_of(unsigned id)
{
    return (id - 1) / WHEEL_SLOTS;
}

static inline uint64_t slot_bit(unsigned id)
{
    return UINT64_C(1) << (id - 1) % WHEEL_SLOTS;
}

/* A level's occupied slots, with the cursor's as bit 0. */
static inline uint64_t slots_ahead(const timer_wheel *wheel, unsigned level)
{
    unsigned turn = (unsigned)(slot_number(wheel->cursor, level) % WHEEL_SLOTS);
    uint64_t bits = wheel->occupied[level];
    return bits >> turn | bits << (-turn % WHEEL_SLOTS);
}

static inline unsigned first_bucket(const timer_wheel *wheel, unsigned level, uint64_t ahead)
{
    return bucket_id(level, slot_number(wheel->cursor, level) + (unsigned)__builtin_ctzll(ahead));
}

void eddy_wheel_init(timer_wheel *wheel)
{
    *wheel = (timer_wheel){.first_start = UINT64_MAX, .next_wake = UINT64_MAX};
    eddy_timer_pool_init(&wheel->pool);
}

void eddy_wheel_destroy(timer_wheel *wheel)
{
    eddy_timer_pool_destroy(&wheel->pool);
    eddy_due_list_destroy(&wheel->due);
    eddy_free(wheel->buckets);
    eddy_wheel_init(wheel);
}

int eddy_wheel_reserve(timer_wheel *wheel, size_t batch)
{
    if (!wheel->buckets) {
        wheel->buckets = eddy_resize(NULL, BUCKETS, sizeof *wheel->buckets);
        if (!wheel->buckets)
            return -ENOMEM;
        wheel->buckets[0] = (wheel_bucket){.start = UINT64_MAX, .stays_from = UINT64_MAX};
    }
    return batch == wheel->due.capacity ? 0 : eddy_due_list_resize(&wheel->due, batch);
}

/* The lowest level that reaches `time`: the one for the distance, or the one below it. */
static inline unsigned level_for(const timer_wheel *wheel, uint64_t time)
{
    unsigned level =
        (unsigned)(63 - __builtin_clzll((time - wheel->cursor) | 1)) / WHEEL_LEVEL_BITS;
    return level -
           ((level > 0) & (slot_number(time, level) - slot_number(wheel->cursor, level) <= 1));
}

wheel_reach eddy_wheel_reach(const timer_wheel *wheel, uint64_t time)
{
    unsigned level = level_for(wheel, time);
    if (level == WHEEL_LEVELS - 1)
        return (wheel_reach){0};
    /* The cursor's slot and the next belong to the level below, and so on up. */
    uint64_t start = (slot_number(wheel->cursor, level) + 2) * slot_width(level);
    uint64_t end = (slot_number(wheel->cursor, level + 1) + 2) * slot_width(level + 1);
    return (wheel_reach){start, end - start, level};
}

static inline wheel_bucket bucket_of_one(uint64_t start, uint64_t latest, uint32_t index)
{
    return (wheel_bucket){start, latest, UINT64_MAX, index, index, 1};
}

static inline void give_up_order(wheel_bucket *bucket)
{
    bucket->latest = OUT_OF_ORDER;
    bucket->stays_from = bucket->start;
}

static inline void insert(timer_wheel *wheel, uint32_t index, uint64_t time)
{
    unsigned level = level_for(wheel, time);
    unsigned id = bucket_id(level, slot_number(time, level));
    wheel_bucket *bucket = &wheel->buckets[id];
    timer_node *node = &wheel->pool.nodes[index];
    timer_link *links = wheel->pool.links;
    uint64_t deadline = time == node->deadline ? time : OUT_OF_ORDER;
    node->bucket = (uint16_t)id;
    if (wheel->occupied[level] & slot_bit(id)) {
        bucket_append(links, bucket, index, deadline);
        return;
    }
    links[index] = (timer_link){NO_NODE, NO_NODE};
    *bucket = bucket_of_one(time & -slot_width(level), deadline, index);
    /* A wide bucket is cascaded ahead of its turn, so its order is of no use. */
    if (level >= FIRST_CASCADED_LEVEL)
        give_up_order(bucket);
    wheel->occupied[level] |= slot_bit(id);
    wheel->occupied_levels |= 1U << level;
    wheel->first_start = earlier(wheel->first_start, bucket->start);
}

void eddy_wheel_expire(timer_wheel *wheel, uint32_t index)
{
    if (wheel_has_expired(wheel)) {
        bucket_append(wheel->pool.links, &wheel->buckets[WHEEL_EXPIRED], index, OUT_OF_ORDER);
    } else {
        wheel->pool.links[index] = (timer_link){NO_NODE, NO_NODE};
        wheel->buckets[WHEEL_EXPIRED] = bucket_of_one(UINT64_MAX, OUT_OF_ORDER, index);
        wheel->occupied[WHEEL_LEVELS] = slot_bit(WHEEL_EXPIRED);
    }
    wheel->pool.nodes[index].bucket = WHEEL_EXPIRED;
}

static void mark_empty(timer_wheel *wheel, unsigned id)
{
    unsigned level = level_of(id);
    wheel->occupied[level] &= ~slot_bit(id);
    if (!wheel->occupied[level])
        wheel->occupied_levels &= ~(1U << level);
    if (!wheel->occupied_levels)
        wheel->first_start = UINT64_MAX;
}

void eddy_wheel_remove(timer_wheel *wheel, uint32_t index)
{
    unsigned id = wheel->pool.nodes[index].bucket;
    if (!id)
        return;
    wheel->pool.nodes[index].bucket = 0;

    wheel_bucket *bucket = &wheel->buckets[id];
    timer_link *links = wheel->pool.links;
    timer_link link = links[index];
    *(link.previous == NO_NODE ? &bucket->first : &links[link.previous].next) = link.next;
    *(link.next == NO_NODE ? &bucket->last : &links[link.next].previous) = link.previous;
    if (--bucket->count == 0)
        mark_empty(wheel, id);
}

void eddy_wheel_move(timer_wheel *wheel, uint32_t index, uint64_t time)
{
    if (wheel->pool.nodes[index].bucket)
        eddy_wheel_remove(wheel, index);
    insert(wheel, index, time);
}

wheel_reach eddy_wheel_place(timer_wheel *wheel, uint32_t index, uint64_t time)
{
    insert(wheel, index, time);
    return eddy_wheel_reach(wheel, time);
}

void eddy_wheel_reschedule(timer_wheel *wheel, uint32_t index, uint64_t deadline, uint64_t time)
{
    timer_node *node = &wheel->pool.nodes[index];
    wheel_bucket *bucket = &wheel->buckets[node->bucket];
    node->deadline = deadline;
    if (deadline < bucket->start)
        eddy_wheel_move(wheel, index, time);
    else
        give_up_order(bucket);
}

void eddy_wheel_drop_spares(timer_wheel *wheel)
{
    timer_pool *pool = &wheel->pool;
    while (pool->spare_count) {
        uint32_t index = pool->spares[--pool->spare_count];
        eddy_wheel_remove(wheel, index);
        timer_pool_return_to_block(pool, index);
    }
}

void eddy_wheel_rewind(timer_wheel *wheel)
{
    eddy_wheel_drop_spares(wheel);
    wheel->cursor = wheel->next_refill = 0;
    wheel->changed = true;
}

/* A large bucket's nodes mostly lie close together in rising order, so the way is guessable. */
static inline void prefetch_links(const timer_link *links, uintptr_t index)
{
    /* As a number, because the guess may lie outside the array. */
    uintptr_t address = (uintptr_t)links + index * sizeof *links;
    for (uintptr_t end = address + (uintptr_t)3 * 64; address != end; address += 64)
        __builtin_prefetch((const void *)address); // NOLINT(performance-no-int-to-ptr)
}

/* Empties a bucket into the due list. Walking from both ends halves the waits for memory. */
static void gather_all(timer_wheel *wheel, unsigned id)
{
    const wheel_bucket *bucket = &wheel->buckets[id];
    const timer_link *links = wheel->pool.links;
    due_entry *front = &wheel->due.entries[wheel->due.count];
    due_entry *back = front + bucket->count;
    for (uint32_t first = bucket->first, last = bucket->last; front < back;) {
        if (bucket->count > WHEEL_CROWD) {
            prefetch_links(links, (uintptr_t)first + LINKS_AHEAD);
            prefetch_links(links, (uintptr_t)last - LINKS_AHEAD);
        }
        first = links[front++->id = first].next;
        last = links[(--back)->id = last].previous;
    }
    wheel->due.count += bucket->count;
    mark_empty(wheel, id);
}

/* Moves up to `most` nodes of a bucket into the due list, which is empty. */
static void gather_some(timer_wheel *wheel, unsigned id, uint32_t most)
{
    wheel_bucket *bucket = &wheel->buckets[id];
    if (bucket->count <= most) {
        gather_all(wheel, id);
        return;
    }
    timer_link *links = wheel->pool.links;
    uint32_t first = bucket->first;
    for (uint32_t i = 0; i < most; i++) {
        prefetch_links(links, (uintptr_t)first + LINKS_AHEAD);
        first = links[wheel->due.entries[i].id = first].next;
    }
    links[first].previous = NO_NODE;
    bucket->first = first;
    bucket->count -= most;
    wheel->due.count = most;
}

static inline due_entry take_due(timer_node *node, eddy_timer id)
{
    node->bucket = 0;
    node->flags |= TIMER_DUE;
    return (due_entry){node->deadline, id};
}

/* Keeps the gathered timers that are due before `end`, and puts the others back. */
static void keep_due(timer_wheel *wheel, uint64_t end)
{
    timer_node *nodes = wheel->pool.nodes;
    const uint32_t *generations = wheel->pool.generations;
    due_entry *kept = wheel->due.entries;
    wheel_reach reach = {0};
    for (const due_entry *each = kept, *last = each + wheel->due.count; each < last; each++) {
        if (last - each > ENTRIES_AHEAD)
            timer_pool_prefetch(nodes, generations, (uint32_t)each[ENTRIES_AHEAD].id);
        uint32_t index = (uint32_t)each->id;
        timer_node *node = &nodes[index];
        uint64_t deadline = node->deadline, generation = generations[index];
        if (unlikely(generation % 2 == 0)) {
            node->bucket = 0;
        } else if (deadline < end) {
            *kept++ = take_due(node, generation << 32 | index);
        } else if (!wheel_join(wheel, reach, node, index, deadline)) {
            /* Only a jump of the wall clock leaves a deadline behind the cursor. */
            reach =
                eddy_wheel_place(wheel, index, deadline > wheel->cursor ? deadline : wheel->cursor);
        }
    }
    wheel->due.count = (size_t)(kept - wheel->due.entries);
    wheel->changed = true;
}

/* Cascades a slice of the cursor's bucket of a level above 0, or of the next. None goes back in. */
static void split_slice(timer_wheel *wheel, unsigned id)
{
    gather_some(wheel, id, SLICE);
    keep_due(wheel, 0);
}

static bool is_occupied(const timer_wheel *wheel, unsigned id)
{
    return wheel->occupied[level_of(id)] & slot_bit(id);
}

/* Of buckets that start together, the widest, because it may hold nodes of the others' times. */
static unsigned earliest_bucket(const timer_wheel *wheel)
{
    unsigned earliest = 0;
    for (unsigned levels = wheel->occupied_levels; levels; levels &= levels - 1) {
        unsigned level = (unsigned)__builtin_ctz(levels);
        unsigned id = first_bucket(wheel, level, slots_ahead(wheel, level));
        if (wheel->buckets[id].start <= wheel->buckets[earliest].start)
            earliest = id;
    }
    return earliest;
}

static void advance_cursor(timer_wheel *wheel, uint64_t time)
{
    if (time > wheel->cursor)
        wheel->cursor = time;
}

/* Gathers buckets in order while they fit. Returns a time up to which it has every deadline. */
static uint64_t gather_batch(timer_wheel *wheel, unsigned id, uint64_t now)
{
    for (;; id = earliest_bucket(wheel)) {
        const wheel_bucket *bucket = &wheel->buckets[id];
        wheel->first_start = bucket->start;
        if (!id || bucket->start > now)
            return now;

        if (bucket->count <= wheel->due.capacity - wheel->due.count) {
            gather_all(wheel, id);
        } else if (wheel->due.count > 0) {
            return bucket->start;
        } else if (level_of(id) == 0) {
            /* One nanosecond's worth, so any part of it may go first. */
            gather_some(wheel, id, (uint32_t)wheel->due.capacity);
            return bucket->start;
        } else {
            advance_cursor(wheel, bucket->start);
            while (is_occupied(wheel, id))
                split_slice(wheel, id);
        }
    }
}

/* Whether what is due in the earliest bucket is in order, and precedes all other timers. */
static bool is_queue(timer_wheel *wheel, unsigned id, uint64_t now)
{
    wheel_bucket *bucket = &wheel->buckets[id];
    uint64_t start = bucket->start;
    if (bucket->count < SHORTEST_QUEUE || bucket->latest == OUT_OF_ORDER || start > now ||
        wheel->pool.arming_order)
        return false;
    bucket->start = UINT64_MAX;
    uint64_t next_start = wheel->buckets[earliest_bucket(wheel)].start;
    bucket->start = start;
    return next_start > earlier(now, bucket->latest);
}

/* Collects a slice from the front of such a bucket. */
static void collect_from_queue(timer_wheel *wheel, unsigned id, uint64_t now)
{
    wheel_bucket *bucket = &wheel->buckets[id];
    timer_node *nodes = wheel->pool.nodes;
    timer_link *links = wheel->pool.links;
    const uint32_t *generations = wheel->pool.generations;
    due_entry *kept = wheel->due.entries;
    uint32_t index = bucket->first, most = (uint32_t)earlier(bucket->count, SLICE), taken = 0;
    for (; taken < most && nodes[index].deadline <= now; taken++, index = links[index].next) {
        uint64_t generation = generations[index];
        if (likely(generation % 2))
            *kept++ = take_due(&nodes[index], generation << 32 | index);
        else
            nodes[index].bucket = 0;
    }
    wheel->due.count = (size_t)(kept - wheel->due.entries);
    wheel->changed = true;

    bucket->count -= taken;
    if (bucket->count) {
        bucket->first = index;
        bucket->start = nodes[index].deadline;
        links[index].previous = NO_NODE;
    } else {
        mark_empty(wheel, id);
    }
    /* With the cursor in the slot, no new timer can join it ahead of the bucket's new start. */
    advance_cursor(wheel, earlier(now, bucket->count ? bucket->start : bucket->latest));
}

/* The virtual clock stands still, so its ties go by the order of arming. */
static void sort_by_arming_order(timer_wheel *wheel)
{
    due_list *due = &wheel->due;
    for (size_t i = 0; i < due->count; i++)
        due->entries[i].key = wheel->pool.arming_order[(uint32_t)due->entries[i].id];
    eddy_due_list_sort(due);
    for (size_t i = 0; i < due->count; i++)
        due->entries[i].key = wheel->pool.nodes[(uint32_t)due->entries[i].id].deadline;
}

bool eddy_wheel_collect(timer_wheel *wheel, uint64_t now)
{
    wheel->due.count = 0;
    while (wheel->first_start <= now && wheel->due.count == 0) {
        unsigned id = earliest_bucket(wheel);
        if (is_queue(wheel, id, now)) {
            collect_from_queue(wheel, id, now);
            continue;
        }
        uint64_t horizon = gather_batch(wheel, id, now);
        advance_cursor(wheel, horizon);
        keep_due(wheel, horizon + 1);
        if (wheel->due.count < 2)
            continue;
        if (wheel->pool.arming_order)
            sort_by_arming_order(wheel);
        eddy_due_list_sort(&wheel->due);
    }
    wheel_catch_up(wheel, now);
    return wheel->due.count > 0;
}

void eddy_wheel_cascade_early(timer_wheel *wheel)
{
    unsigned levels = wheel->occupied_levels & ~((1U << FIRST_CASCADED_LEVEL) - 1);
    for (; levels; levels &= levels - 1) {
        unsigned level = (unsigned)__builtin_ctz(levels);
        unsigned id = bucket_id(level, slot_number(wheel->cursor, level) + 1);
        if (is_occupied(wheel, id) && wheel->buckets[id].count > WHEEL_CROWD)
            split_slice(wheel, id);
    }
}

/* Finding when the wheel next needs attention, at a bounded cost. */

/* Nodes that a search may visit each time, and in each BUDGET_PERIOD of nanoseconds. */
enum {
    FREE_VISITS = 32,
    BUDGET = 4096,
    BUDGET_PERIOD = 1 << 24
};

/* Clears a bucket of what doesn't belong there. Returns the earliest deadline that it held. */
static uint64_t clean_bucket(timer_wheel *wheel, unsigned id)
{
    uint64_t end = (wheel->buckets[id].start | (slot_width(level_of(id)) - 1)) + 1;
    uint64_t earliest = UINT64_MAX;
    for (uint32_t index = wheel->buckets[id].first, next; index != NO_NODE; index = next) {
        next = wheel->pool.links[index].next;
        const timer_node *node = &wheel->pool.nodes[index];
        if (timer_pool_is_free(&wheel->pool, index)) {
            eddy_wheel_remove(wheel, index);
            continue;
        }
        earliest = earlier(earliest, node->deadline);
        if (node->deadline >= end)
            eddy_wheel_move(wheel, index, node->deadline);
    }
    return earliest;
}

/* The same for a bucket that is in order, where only spare nodes at the front are in the way. */
static uint64_t first_deadline(timer_wheel *wheel, unsigned id)
{
    const wheel_bucket *bucket = &wheel->buckets[id];
    while (bucket->count && timer_pool_is_free(&wheel->pool, bucket->first))
        eddy_wheel_remove(wheel, bucket->first);
    return bucket->count ? wheel->pool.nodes[bucket->first].deadline : UINT64_MAX;
}

typedef struct wake_search {
    uint64_t wake;
    /* How often a slice must be moved for every crowded bucket to be cascaded in time. */
    uint64_t pace;
    size_t visits;
} wake_search;

static void allow_for_crowd(const timer_wheel *wheel, unsigned id, wake_search *search)
{
    const wheel_bucket *bucket = &wheel->buckets[id];
    uint64_t cascade_starts = bucket->start - earlier(bucket->start, slot_width(level_of(id)));
    if (cascade_starts > wheel->cursor) {
        search->wake = earlier(search->wake, cascade_starts);
        return;
    }
    search->wake = earlier(search->wake, bucket->start);
    search->pace = earlier(search->pace, (bucket->start - wheel->cursor) / (bucket->count / SLICE));
}

static void search_level(timer_wheel *wheel, unsigned level, wake_search *search)
{
    for (uint64_t ahead = slots_ahead(wheel, level); ahead; ahead &= ahead - 1) {
        unsigned id = first_bucket(wheel, level, ahead);
        const wheel_bucket *bucket = &wheel->buckets[id];
        if (bucket->count > WHEEL_CROWD && level >= FIRST_CASCADED_LEVEL) {
            allow_for_crowd(wheel, id, search);
            return;
        }
        if (bucket->start >= search->wake)
            return;
        if (bucket->latest != OUT_OF_ORDER) {
            search->wake = earlier(search->wake, first_deadline(wheel, id));
            continue;
        }
        if (bucket->count > search->visits) {
            search->wake = bucket->start;
            return;
        }
        search->visits -= bucket->count;
        search->wake = earlier(search->wake, clean_bucket(wheel, id));
    }
}

uint64_t eddy_wheel_next_wake(timer_wheel *wheel)
{
    if (!wheel->changed && wheel->next_wake > wheel->cursor)
        return wheel->next_wake;
    wheel->changed = false;
    if (wheel->cursor >= wheel->next_refill) {
        wheel->budget = BUDGET;
        wheel->next_refill = wheel->cursor + BUDGET_PERIOD;
    }

    wake_search search = {UINT64_MAX, UINT64_MAX, wheel->budget + FREE_VISITS};
    for (unsigned levels = wheel->occupied_levels; levels; levels &= levels - 1)
        search_level(wheel, (unsigned)__builtin_ctz(levels), &search);
    wheel->budget = (size_t)earlier(wheel->budget, search.visits);

    /* Cascading rides on the wake-ups that timers cause, unless those are too far apart. */
    bool is_behind = search.pace < search.wake - wheel->cursor || search.pace < EDDY_MS(1);
    wheel->next_wake = is_behind ? wheel->cursor : search.wake;
    return wheel->next_wake;
}
