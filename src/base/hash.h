/*
 * An intrusive hash table with chains. It holds links and their hashes; comparing keys is the
 * caller's part. A zeroed table is empty, and an empty one holds no memory.
 */
#ifndef EDDY_BASE_HASH_H
#define EDDY_BASE_HASH_H

#include "list.h"

#include <eddy/memory.h>

#include <errno.h>
#include <stdint.h>
#include <string.h>

typedef struct hash_link {
    struct hash_link *next;
    uint64_t hash;
} hash_link;

typedef struct hash_table {
    hash_link **chains;
    /* `width` is 0 or a power of two. */
    size_t width, count;
} hash_table;

enum {
    HASH_LEAST_WIDTH = 8
};

/* Walks the links that have this hash. The body must not change the table, unless it then leaves.
 */
#define HASH_FOR_EACH(link, table, value)                                                          \
    for (hash_link * (link) = hash_first(table, value); (link); (link) = hash_next(link))

static inline uint64_t hash_number(uint64_t number)
{
    number = (number ^ number >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    number = (number ^ number >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return number ^ number >> 32;
}

/* Keys may come from strangers, so `seed` should be something that they can't know: an address. */
static inline uint64_t hash_bytes(uintptr_t seed, const void *bytes, size_t size)
{
    const unsigned char *at = bytes;
    uint64_t hash = seed ^ size, word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_number(hash ^ word);
    }
    for (word = 0; size--;)
        word = word << 8 | at[size];
    return hash_number(hash ^ word);
}

static inline hash_link **hash_chain(const hash_table *table, uint64_t hash)
{
    return &table->chains[hash & (table->width - 1)];
}

static inline hash_link *hash_seek(hash_link *link, uint64_t hash)
{
    while (link && link->hash != hash)
        link = link->next;
    return link;
}

static inline hash_link *hash_first(const hash_table *table, uint64_t hash)
{
    return table->width ? hash_seek(*hash_chain(table, hash), hash) : NULL;
}

static inline hash_link *hash_next(const hash_link *link)
{
    return hash_seek(link->next, link->hash);
}

static inline void hash_push(hash_table *table, hash_link *link)
{
    hash_link **chain = hash_chain(table, link->hash);
    link->next = *chain;
    *chain = link;
}

/* Without memory the table stays as it is, and still works. */
static inline void hash_resize(hash_table *table, size_t width)
{
    hash_table old = *table;
    hash_link **chains = eddy_alloc(width * sizeof(hash_link *));
    if (!chains)
        return;
    table->chains = chains;
    table->width = width;
    for (size_t i = 0; i < old.width; i++)
        for (hash_link *link = old.chains[i], *next; link; link = next) {
            next = link->next;
            hash_push(table, link);
        }
    eddy_free(old.chains);
}

/* Fails with -ENOMEM, and only on an empty table. */
static inline int hash_add(hash_table *table, hash_link *link, uint64_t hash)
{
    if (table->count >= table->width)
        hash_resize(table, table->width ? 2 * table->width : HASH_LEAST_WIDTH);
    if (!table->width)
        return -ENOMEM;
    link->hash = hash;
    hash_push(table, link);
    table->count++;
    return 0;
}

static inline void hash_remove(hash_table *table, hash_link *link)
{
    hash_link **at = hash_chain(table, link->hash);
    while (*at != link)
        at = &(*at)->next;
    *at = link->next;
    if (!--table->count) {
        eddy_free(table->chains);
        *table = (hash_table){0};
    } else if (table->width > HASH_LEAST_WIDTH && table->count == table->width / 8) {
        hash_resize(table, table->width / 4);
    }
}

#endif
