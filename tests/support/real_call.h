/* For a test that stands in for one of libc's functions, and passes calls on. */
#ifndef TESTS_SUPPORT_REAL_CALL_H
#define TESTS_SUPPORT_REAL_CALL_H

#include <dlfcn.h>
#include <string.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, symbol_of(#name)))

/* With 64-bit offsets, glibc's headers give some calls other names. */
static inline const char *symbol_of(const char *name)
{
#ifdef __GLIBC__
    static const char *const renamed[][2] = {
        {"fcntl", "fcntl64"},        {"fstat", "fstat64"},     {"fstatat", "fstatat64"},
        {"lstat", "lstat64"},        {"open", "open64"},       {"pread", "pread64"},
        {"preadv2", "preadv64v2"},   {"pwrite", "pwrite64"},   {"pwritev", "pwritev64"},
        {"pwritev2", "pwritev64v2"}, {"readdir", "readdir64"}, {"sendfile", "sendfile64"},
        {"statfs", "statfs64"},
    };
    for (size_t i = 0; i < sizeof renamed / sizeof *renamed; i++)
        if (strcmp(name, renamed[i][0]) == 0)
            return renamed[i][1];
#endif
    return name;
}

#endif
