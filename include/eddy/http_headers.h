/* Header lists, as the HTTP server and client take them. */
#ifndef EDDY_HTTP_HEADERS_H
#define EDDY_HTTP_HEADERS_H

#include <stddef.h>

/**
 * A list of headers is an array of strings: a name, its value, the next name and so on, and then
 * NULL. This makes one that lasts until the end of the enclosing block:
 *
 *     EDDY_HTTP_HEADERS("Content-Type", "text/plain", "Cache-Control", "no-store")
 *
 * In C++, where it needs C++11, it lasts until the thread evaluates that same use of the macro
 * again.
 *
 * Calls copy the list, and take NULL for an empty one. They refuse a name that isn't a token, and a
 * value with a line end or another control character. Blanks around a value are dropped.
 */
#define EDDY_HTTP_HEADERS(...) EDDY_HTTP_LIST_(__VA_ARGS__, NULL)

#ifndef __cplusplus
#define EDDY_HTTP_LIST_(...) ((const char *const[]){__VA_ARGS__})
#elif __cplusplus >= 201103L
/* A C++ temporary would end with its statement. The lambda gives each use storage of its own. */
extern "C++" template <class Use, size_t size>
const char *const *eddy_http_list_(Use, const char *const (&texts)[size])
{
    static thread_local const char *list[size];
    for (size_t i = 0; i < size; i++)
        list[i] = texts[i];
    return list;
}
#define EDDY_HTTP_LIST_(...) (eddy_http_list_([] {}, {__VA_ARGS__}))
#endif

#endif
