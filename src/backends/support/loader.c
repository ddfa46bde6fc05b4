#include "loader.h"

#include <eddy/error.h>

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    CACHE_EMPTY,
    CACHE_FILLING,
    CACHE_FULL,
};

#ifdef __APPLE__
/* There a bare name is looked for in the working folder, and not in Homebrew's or MacPorts'. */
static const char *const folders[] = {"@rpath/", "/opt/homebrew/lib/", "/opt/local/lib/",
                                      "/usr/local/lib/"};
#else
static const char *const folders[] = {""};
#endif

int eddy_open_library(const char *file, void **handle)
{
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        char path[128];
        snprintf(path, sizeof path, "%s%s", folders[i], file);
        /* Bound now, so that nothing loaded later can capture the library's calls to itself. */
        if ((*handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
            return 0;
    }
    return eddy_fail(ENOENT, "library missing: %s", dlerror());
}

int eddy_load_functions(struct loader *loader, void *functions)
{
    size_t size = loader->count * sizeof(void *);
    if (atomic_load(&loader->cache_state) == CACHE_FULL) {
        memcpy(functions, loader->cache, size);
        return 0;
    }

    void *handle;
    int error = loader->open(&handle);
    if (error)
        return error;
    for (size_t i = 0; i < loader->count; i++) {
        void *address = dlsym(handle, loader->names[i]);
        if (!address)
            return eddy_fail(ENOENT, "library missing: the version found has no %s",
                             loader->names[i]);
        memcpy((char *)functions + i * sizeof address, &address, sizeof address);
    }

    int expected = CACHE_EMPTY;
    if (atomic_compare_exchange_strong(&loader->cache_state, &expected, CACHE_FILLING)) {
        memcpy(loader->cache, functions, size);
        atomic_store(&loader->cache_state, CACHE_FULL);
    }
    return 0;
}
