/* Every test runs on an allocator that counts what the library allocates, and can fail. */
#ifndef TESTS_SUPPORT_ALLOCATOR_H
#define TESTS_SUPPORT_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

/** Calls to allocate or resize so far, failed ones included. */
size_t allocation_count(void);

size_t live_blocks(void);
size_t live_bytes(void);

/** By how much live_bytes() has stood above its value at the last forget_peak(), at the most. */
size_t peak_growth(void);
void forget_peak(void);

/** Lets `successes` allocations through, and then fails one, or all. */
void fail_one_allocation(size_t successes);
void fail_all_allocations(size_t successes);

/** Ends either kind of failing. Returns true if an allocation did fail. */
bool stop_failing_allocations(void);

/** Calls `fn` once, inside the next allocation, before the library has the new block. */
void interrupt_next_allocation(void (*fn)(void));

/** Excuses `count` blocks from the leak check, for what lasts as long as the process. */
void expect_lasting_blocks(size_t count);

#endif
