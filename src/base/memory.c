/* The process-wide allocator. */
#include "memory.h"

#include <eddy/layer.h>

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *libc_resize(void *context, void *block, size_t size)
{
    (void)context;
    return realloc(block, size);
}

static void libc_release(void *context, void *block)
{
    (void)context;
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
