/* The process-wide allocator. */
#include "memory.h"

#include "array.h"
#include "config.h"

#include <eddy/layer.h>

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Less isn't worth a walk over the whole process's heap. */
    MUCH_FREED = 1 << 20
};

#if EDDY_HAVE_MALLOC_TRIM
#include <malloc.h>
#define BLOCK_SIZE(block) malloc_usable_size(block)
#define TRIM_HEAP()       malloc_trim(0)
#else
#define BLOCK_SIZE(block) 0
#define TRIM_HEAP()       (void)0
#endif

/* The threads that are counting, and what has been freed meanwhile. */
static atomic_uint counters;
static atomic_size_t freed;

static void *libc_resize(void *context, void *block, size_t size)
{
    (void)context;
    return realloc(block, size);
}

static void libc_release(void *context, void *block)
{
    (void)context;
    if (atomic_load_explicit(&counters, memory_order_relaxed))
        atomic_fetch_add(&freed, BLOCK_SIZE(block));
    free(block);
}

static eddy_allocator current = {sizeof current, libc_resize, libc_release, NULL};
static atomic_bool in_use;

int eddy_set_allocator(const eddy_allocator *allocator)
{
    eddy_allocator copy;
    int error = eddy_copy_sized(&copy, sizeof copy, allocator, "eddy_allocator");
    if (error)
        return error;
    if (!copy.resize || !copy.release)
        return eddy_fail(EINVAL, "an allocator needs both resize and release");
    if (atomic_load(&in_use))
        return eddy_fail(EBUSY, "the allocator can't be replaced once the library has allocated");
    current = copy;
    return 0;
}

void *eddy_resize(void *block, size_t count, size_t size)
{
    /* Checked first, so that threads don't fight over the cache line. */
    if (!atomic_load_explicit(&in_use, memory_order_relaxed))
        atomic_store(&in_use, true);

    size_t bytes;
    void *resized = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes))
        resized = current.resize(current.context, block, bytes ? bytes : 1);
    if (!resized)
        eddy_fail(ENOMEM, "out of memory: can't allocate %.0f bytes", (double)count * (double)size);
    return resized;
}

void *eddy_alloc(size_t size)
{
    void *block = eddy_resize(NULL, 1, size);
    return block ? memset(block, 0, size) : NULL;
}

void eddy_free(void *block)
{
    if (!block)
        return;
    int saved = errno;
    current.release(current.context, block);
    errno = saved;
}

bool eddy_resize_in_place(void *address_of_pointer, size_t count, size_t size)
{
    /* Copied as bytes, because the pointer's type is the caller's. */
    void *block;
    memcpy((void *)&block, address_of_pointer, sizeof block);
    block = eddy_resize(block, count, size);
    if (block)
        memcpy(address_of_pointer, (const void *)&block, sizeof block);
    return block != NULL;
}

bool eddy_array_grow(void *address_of_pointer, size_t *capacity, size_t needed, size_t size,
                     bool zeroed)
{
    size_t count = needed > 2 * *capacity ? needed : 2 * *capacity;
    if (!eddy_resize_in_place(address_of_pointer, count, size))
        return false;
    char *items;
    memcpy((void *)&items, address_of_pointer, sizeof items);
    if (zeroed)
        memset(items + *capacity * size, 0, (count - *capacity) * size);
    *capacity = count;
    return true;
}

void *eddy_shrink(void *block, size_t old_size, size_t size)
{
    if (!block || size >= old_size)
        return block;
    int saved = errno;
    /* The allocator may keep what is freed resident. */
    eddy_discard_pages((char *)block + size, old_size - size);
    void *smaller = current.resize(current.context, block, size ? size : 1);
    errno = saved;
    return smaller ? smaller : block;
}

void eddy_release_free_memory(void)
{
    atomic_store(&freed, 0);
    if (current.resize == libc_resize)
        TRIM_HEAP();
}

void eddy_begin_counting_frees(void)
{
    atomic_fetch_add(&counters, 1);
}

void eddy_end_counting_frees(void)
{
    atomic_fetch_sub(&counters, 1);
    if (atomic_load(&freed) >= MUCH_FREED)
        eddy_release_free_memory();
}

void eddy_discard_pages(void *start, size_t size)
{
    /* Another allocator's pages may be backed by something that this would spoil. */
    if (current.resize != libc_resize)
        return;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t lead = -(uintptr_t)start % page;
    if (size >= lead + page)
        madvise((char *)start + lead, (size - lead) / page * page, MADV_DONTNEED);
}
