/* Loading a shared library's functions when a backend first needs them. */
#ifndef EDDY_BACKENDS_LOADER_H
#define EDDY_BACKENDS_LOADER_H

#include <stdatomic.h>
#include <stddef.h>

/* A backend lists its functions as X(name), and expands the list with each of these two. */
#define LOADER_POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LOADER_NAME(name)    #name,

struct loader {
    /* Stores a handle for dlsym(), or fails with eddy_fail(). */
    int (*open)(void **handle);
    /* A struct with one function pointer for each name, in the same order. */
    void *cache;
    const char *const *names;
    size_t count;
    atomic_int cache_state;
};

/* Opens a library for good, keeping its symbols out of the program's way. */
int eddy_open_library(const char *file, void **handle);

/* Fills in `functions`, a struct like the cache. It takes no lock, so a forked child may call it.
 */
int eddy_load_functions(struct loader *loader, void *functions);

#endif
