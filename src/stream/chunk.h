/* Chunks, the links of a stream's queues, and each loop's cache of spare ones. */
#ifndef EDDY_STREAM_CHUNK_H
#define EDDY_STREAM_CHUNK_H

#include <eddy/loop.h>

#include <string.h>

enum {
    /* The most that a chunk of copied bytes holds, and the size of one read. */
    CHUNK_MAX = 64 * 1024,
    /* The size of a read from a busy TCP socket, which saves calls and segments. */
    CHUNK_BULK = 256 * 1024,
    CHUNK_CLASSES = 6,
    /* Bytes in the smallest class, which also houses the head of an output queue. */
    CHUNK_MIN = 128,
};

enum chunk_kind {
    CHUNK_BYTES,
    /* It stands for a buffer of the program's. */
    CHUNK_OWNED,
    /* It has only a length, and a struct file_part in `bytes`. */
    CHUNK_FILE,
};

struct chunk {
    struct chunk *next;
    /* What is still to be sent or delivered. */
    char *data;
    uint64_t length;
    /* Free bytes after those. */
    size_t room;
    enum chunk_kind kind;
    unsigned size_class;
    /* Unless the kind is CHUNK_BYTES. */
    void (*release)(void *owner);
    void *owner;
    _Alignas(uint64_t) char bytes[];
};

struct chunk_queue {
    struct chunk *first, *last;
};

struct chunk_cache {
    eddy_loop *loop;
    struct {
        struct chunk *first;
        /* `unneeded` is the lowest count since the last trim. */
        size_t count, unneeded;
    } spare[CHUNK_CLASSES];
    size_t spare_bytes;
    /* The chunk whose bytes a `data` handler is looking at, until somebody adopts it. */
    struct chunk *lent;
};

/* Returns an empty chunk with room for at least `size` bytes, or NULL. */
struct chunk *eddy_chunk_take(struct chunk_cache *cache, size_t size);

/* Takes the lent chunk over, trimmed to `data`, if that lies in it and fills enough of it. */
struct chunk *eddy_chunk_adopt(struct chunk_cache *cache, const void *data, size_t size);

void eddy_chunk_give(struct chunk_cache *cache, struct chunk *chunk);

/* As eddy_layer.trim. */
bool eddy_chunk_cache_trim(struct chunk_cache *cache);

void eddy_chunk_cache_empty(struct chunk_cache *cache);

/*
 * Appends a copy of `data` to a queue, or adopts it. Returns how many bytes that was, which is
 * fewer than `size` only for want of memory.
 */
size_t eddy_chunks_copy(struct chunk_queue *queue, struct chunk_cache *cache, const char *data,
                        size_t size);

/* Chunks grow with the run of copied bytes before them, so that small writes make few pieces. */
static inline size_t chunks_next_size(const struct chunk_queue *queue, size_t needed)
{
    const struct chunk *last = queue->last;
    size_t grown = last && last->kind == CHUNK_BYTES ? (size_t)last->length + needed : needed;
    return grown < CHUNK_MAX ? grown : CHUNK_MAX;
}

static inline void chunk_fill(struct chunk *chunk, size_t size)
{
    chunk->length += size;
    chunk->room -= size;
}

static inline void chunk_put(struct chunk *chunk, const char *data, size_t size)
{
    memcpy(chunk->data + chunk->length, data, size);
    chunk_fill(chunk, size);
}

static inline void chunks_append(struct chunk_queue *queue, struct chunk *chunk)
{
    chunk->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
}

/* Removes the first chunk, if any. */
static inline struct chunk *chunks_shift(struct chunk_queue *queue)
{
    struct chunk *chunk = queue->first;
    if (chunk && !(queue->first = chunk->next))
        queue->last = NULL;
    return chunk;
}

#endif
