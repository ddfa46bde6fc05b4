#include "fixture.h"
#include "test.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Stands before each block. */
union header {
    size_t size;
    max_align_t alignment;
};

/* Relaxed throughout: ordering here would hide the library's races from ThreadSanitizer. */
static atomic_size_t calls, blocks, bytes, failures, first_failing_call, end_of_failing_calls;
static atomic_size_t peak;
static size_t lasting_blocks, before_peak;

static size_t add(atomic_size_t *counter, size_t amount)
{
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static size_t get(atomic_size_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void set(atomic_size_t *counter, size_t value)
{
    atomic_store_explicit(counter, value, memory_order_relaxed);
}

static void *count_in(union header *header, size_t size)
{
    header->size = size;
    add(&blocks, 1);
    size_t total = add(&bytes, size) + size;
    if (total > get(&peak))
        set(&peak, total);
    forbid_access(header, sizeof *header);
    return header + 1;
}

static union header *count_out(void *block)
{
    union header *header = (union header *)block - 1;
    allow_access(header, sizeof *header);
    add(&blocks, (size_t)-1);
    add(&bytes, -header->size);
    return header;
}

static void (*interruption)(void);

void interrupt_next_allocation(void (*fn)(void))
{
    interruption = fn;
}

static void *resize(void *context, void *block, size_t size)
{
    CHECK(size > 0);
    size_t call = add(&calls, 1);
    if ((call >= get(&first_failing_call) && call < get(&end_of_failing_calls)) ||
        size > PTRDIFF_MAX - sizeof(union header)) {
        add(&failures, 1);
        return NULL;
    }
    union header *header = realloc(block ? count_out(block) : NULL, sizeof *header + size);
    if (!header)
        FAIL("the library asked for %zu bytes, more than the system gives", size);
    block = count_in(header, size);
    if (interruption) {
        void (*fn)(void) = interruption;
        interruption = NULL;
        fn();
    }
    return block;
}

static void release(void *context, void *block)
{
    CHECK(block);
    free(count_out(block));
}

size_t allocation_count(void)
{
    return get(&calls);
}

size_t live_blocks(void)
{
    return get(&blocks);
}

size_t live_bytes(void)
{
    return get(&bytes);
}

size_t peak_growth(void)
{
    return get(&peak) - before_peak;
}

void forget_peak(void)
{
    before_peak = live_bytes();
    set(&peak, before_peak);
}

static void fail_calls(size_t first, size_t end)
{
    set(&failures, 0);
    set(&first_failing_call, first);
    set(&end_of_failing_calls, end);
}

void fail_one_allocation(size_t successes)
{
    size_t first = get(&calls) + successes;
    fail_calls(first, first + 1);
}

void fail_all_allocations(size_t successes)
{
    fail_calls(get(&calls) + successes, SIZE_MAX);
}

bool stop_failing_allocations(void)
{
    bool failed = get(&failures) > 0;
    fail_calls(0, 0);
    return failed;
}

void expect_lasting_blocks(size_t count)
{
    lasting_blocks += count;
}

void begin_counting_blocks(void)
{
    eddy_allocator allocator = {.size = sizeof allocator, .resize = resize, .release = release};
    CHECK_OK(eddy_set_allocator(&allocator));
}

void check_no_leaked_blocks(void)
{
    /* A look-up that a connection no longer needed frees its blocks on its own thread. */
    for (eddy_ns end = real_now() + EDDY_SEC(2);
         live_blocks() > lasting_blocks && real_now() < end;)
        poll(NULL, 0, 1);
    if (live_blocks() > lasting_blocks)
        FAIL("leaked %zu blocks, %zu bytes", live_blocks() - lasting_blocks, live_bytes());
}
