/* Static files: answering a server's request from a folder. */
#ifndef EDDY_HTTP_FILES_H
#define EDDY_HTTP_FILES_H

#include <eddy/http_server.h>

EDDY_BEGIN_DECLS

/** Options for eddy_http_serve_folder(). Zero is the default for each, and everything is copied. */
typedef struct eddy_http_folder_options {
    /** sizeof(eddy_http_folder_options). */
    size_t size;
    /** Where the folder appears, such as "/static". Paths outside it are missing. */
    const char *prefix;
    /** The file that stands for a folder: "index.html". An empty name means none. */
    const char *index;
    /** A file's Cache-Control: "no-cache", so that caches ask each time. Empty leaves it out. */
    const char *cache_control;
    /**
     * Endings of names with their types, which come before the built-in ones:
     * EDDY_HTTP_HEADERS(".gpx", "application/gpx+xml"). An empty ending matches every name.
     */
    const char *const *types;
    /**
     * Runs later, in place of a 404, and gives the request back: end its response, or serve it
     * again, as with `path`. It doesn't run for any other outcome, so `arg` must need no freeing.
     */
    eddy_http_request_fn missing;
    void *arg;
    /** A path in the folder to serve, whatever the request's is. It isn't decoded. */
    const char *path;
} eddy_http_folder_options;

/**
 * Answers a GET or HEAD with the file in `folder` that its path names, and any other method with
 * 405. `options` may be NULL. The folder and the file are looked up anew on the work pool, after
 * the request has come. Only regular files inside the folder are served, and none with a name on
 * its way that starts with a dot, but for "/.well-known".
 *
 * This takes the request over and ends its response, as eddy_http_end() does. Headers that the
 * response has already are kept.
 *
 * Fails with -EPIPE if the response has ended or the client has gone, -EALREADY if its head was
 * sent, -EBUSY if the request has handlers or its body was asked for, -EINVAL, -ENOMEM or
 * -ECANCELED. The response is ended then too, with a status that fits.
 */
EDDY_API int eddy_http_serve_folder(eddy_http_request *request, const char *folder,
                                    const eddy_http_folder_options *options);

EDDY_END_DECLS

#endif
