#include "chunk.h"

#include <eddy/layer.h>

enum {
    /* Spares of up to this size in all are no reason to wake an idle loop. */
    UNTRIMMED_BYTES = 512 * 1024,
    /* Below this, a copy costs less than the chunk that adopting it would tie up. */
    LEAST_ADOPTED = 1024,
};

static const struct {
    size_t bytes, most_spares;
} classes[CHUNK_CLASSES] = {
    {CHUNK_MIN, 32768}, {512, 4096}, {4096, 1024}, {16384, 256}, {CHUNK_MAX, 128}, {CHUNK_BULK, 32},
};

static struct chunk *pop(struct chunk_cache *cache, unsigned size_class)
{
    struct chunk *chunk = cache->spare[size_class].first;
    cache->spare[size_class].first = chunk->next;
    cache->spare_bytes -= sizeof *chunk + classes[size_class].bytes;
    if (--cache->spare[size_class].count < cache->spare[size_class].unneeded)
        cache->spare[size_class].unneeded--;
    return chunk;
}

struct chunk *eddy_chunk_take(struct chunk_cache *cache, size_t size)
{
    unsigned size_class = 0;
    while (size_class < CHUNK_CLASSES && classes[size_class].bytes < size)
        size_class++;
    bool cached = size_class < CHUNK_CLASSES;
    if (cached)
        size = classes[size_class].bytes;

    struct chunk *chunk;
    if (cached && cache->spare[size_class].first)
        chunk = pop(cache, size_class);
    else
        chunk = eddy_resize(NULL, 1, size < SIZE_MAX / 2 ? sizeof *chunk + size : SIZE_MAX / 2);
    if (chunk) {
        chunk->data = chunk->bytes;
        chunk->length = 0;
        chunk->room = size;
        chunk->kind = CHUNK_BYTES;
        chunk->size_class = size_class;
    }
    return chunk;
}

struct chunk *eddy_chunk_adopt(struct chunk_cache *cache, const void *data, size_t size)
{
    struct chunk *chunk = cache->lent;
    if (!chunk || size < LEAST_ADOPTED)
        return NULL;
    uintptr_t skipped = (uintptr_t)data - (uintptr_t)chunk->data;
    if (skipped > chunk->length || size > chunk->length - skipped)
        return NULL;
    if (chunk->size_class < CHUNK_CLASSES && size < classes[chunk->size_class].bytes / 4)
        return NULL;
    chunk->data += skipped;
    chunk->length = size;
    /* The handler may still be reading what follows. */
    chunk->room = 0;
    cache->lent = NULL;
    return chunk;
}

void eddy_chunk_give(struct chunk_cache *cache, struct chunk *chunk)
{
    unsigned size_class = chunk->size_class;
    if (size_class == CHUNK_CLASSES ||
        cache->spare[size_class].count == classes[size_class].most_spares) {
        eddy_free(chunk);
        return;
    }
    chunk->next = cache->spare[size_class].first;
    cache->spare[size_class].first = chunk;
    cache->spare[size_class].count++;
    cache->spare_bytes += sizeof *chunk + classes[size_class].bytes;
    if (cache->spare_bytes > UNTRIMMED_BYTES)
        eddy_request_trim(cache->loop);
}

bool eddy_chunk_cache_trim(struct chunk_cache *cache)
{
    for (unsigned i = 0; i < CHUNK_CLASSES; i++) {
        while (cache->spare[i].unneeded)
            eddy_free(pop(cache, i));
        cache->spare[i].unneeded = cache->spare[i].count;
    }
    return cache->spare_bytes > UNTRIMMED_BYTES;
}

void eddy_chunk_cache_empty(struct chunk_cache *cache)
{
    for (unsigned i = 0; i < CHUNK_CLASSES; i++)
        while (cache->spare[i].first)
            eddy_free(pop(cache, i));
}

size_t eddy_chunks_copy(struct chunk_queue *queue, struct chunk_cache *cache, const char *data,
                        size_t size)
{
    struct chunk *chunk = eddy_chunk_adopt(cache, data, size);
    if (chunk) {
        chunks_append(queue, chunk);
        return size;
    }
    size_t done = 0;
    for (chunk = queue->last; done < size;) {
        if (!chunk || !chunk->room) {
            if (!(chunk = eddy_chunk_take(cache, chunks_next_size(queue, size - done))))
                break;
            chunks_append(queue, chunk);
        }
        size_t part = size - done < chunk->room ? size - done : chunk->room;
        chunk_put(chunk, data + done, part);
        done += part;
    }
    return done;
}
