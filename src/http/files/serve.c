/*
 * Requests for files. There is no cache to go stale: those of one tick that want the same file
 * share a look-up, which starts on the work pool once the tick has no more of them.
 */
#include "../message/syntax.h"
#include "../server/answers.h"
#include "../server/response.h"
#include "base/descriptor.h"
#include "base/hash.h"
#include "find.h"
#include "types.h"

#include <eddy/http_files.h>
#include <eddy/layer.h>
#include <eddy/work.h>

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum {
    /* A tick's look-ups are spread over this many jobs, so that a disk can work on several. */
    JOBS_A_TICK = 8,
    MOST_IN_A_JOB = 32,
};

typedef struct waiter {
    list_link link;
    eddy_http_request *request;
    eddy_http_request_fn missing;
    void *arg;
    /* The request's own path names the file, so it can be sent on if that is a folder. */
    bool may_redirect;
    const char *cache_control;
    char type[];
} waiter;

typedef struct lookup {
    hash_link by_key;
    list_link link, waiters;
    /* Of the same job. */
    struct lookup *next;
    found_file file;
    int error;
    const char *path;
    size_t key_size;
    /* The key is the folder and then the path. */
    char folder[];
} lookup;

/* The look-ups that have yet to start. */
typedef struct files_layer {
    hash_table table;
    list_link lookups;
} files_layer;

/* Answers. */

static void redirect_to_folder(eddy_http_request *request, eddy_http_response *response)
{
    const char *path = eddy_http_normal_path(request);
    const char *query = strchr(eddy_http_target(request), '?');
    char *location = eddy_alloc(3 * strlen(path) + (query ? strlen(query) : 0) + 2),
         *out = location;
    for (; location && *path; path++) {
        if (*path == '/' || eddy_http_char_is(*path, EDDY_HTTP_HOST_CHAR))
            *out++ = *path;
        else
            out += snprintf(out, 4, "%%%02X", (unsigned char)*path);
    }
    if (location)
        eddy_http_put_text(eddy_http_put_text(out, "/"), query ? query : "");
    if (location && eddy_http_set_header(response, "Location", location) == 0)
        eddy_http_answer_plainly(response, 301);
    else
        eddy_http_answer_failure(response, 503, -ENOMEM, eddy_last_error());
    eddy_free(location);
}

/* A header that the program has added stands for ours, since few of these may come twice. */
static void write_file_head(const waiter *self, eddy_http_response *response, int status,
                            const file_version *version)
{
    const char *ours[][2] = {
        {"Cache-Control", self->cache_control},
        {"ETag", version->tag},
        {"Last-Modified", version->date},
        {"Content-Type", self->type},
        {"Accept-Ranges", "bytes"},
    };
    const char *headers[sizeof ours / sizeof **ours + 1], **out = headers;
    size_t count = status == 304 ? 2 : sizeof ours / sizeof *ours;
    for (size_t i = 0; i < count; i++) {
        if (*ours[i][1] && !eddy_http_outgoing_has(&response->headers, ours[i][0], NULL)) {
            *out++ = ours[i][0];
            *out++ = ours[i][1];
        }
    }
    *out = NULL;
    eddy_http_write_head(response, status, headers);
}

/* A queued file takes a descriptor, and once the head is written it is too late for a 503. */
static int check_spare_descriptor(int fd)
{
    int spare = fd_duplicate(fd);
    if (spare < 0)
        return eddy_fail_system(errno, "can't send a file");
    close(spare);
    return 0;
}

static void send_found(const waiter *self, eddy_http_response *response, const found_file *file)
{
    const file_version *version = &file->version;
    byte_range range;
    char text[80];
    int status = eddy_http_judge_conditions(self->request, version, &response->headers, &range);
    int error = status < 300 && !file->bytes ? check_spare_descriptor(file->fd) : 0;
    if (error) {
        eddy_http_answer_failure(response, 503, error, eddy_last_error());
        return;
    }
    if (status == 416)
        snprintf(text, sizeof text, "bytes */%" PRIu64, version->size);
    else if (status == 206)
        snprintf(text, sizeof text, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.start,
                 range.start + range.length - 1, version->size);
    if ((status == 206 || status == 416) && eddy_http_set_header(response, "Content-Range", text)) {
        eddy_http_answer_failure(response, 503, -ENOMEM, eddy_last_error());
        return;
    }
    if (status >= 400) {
        eddy_http_answer_plainly(response, status);
        return;
    }
    write_file_head(self, response, status, version);
    if (status == 304)
        eddy_http_end(response, NULL, 0);
    else if (file->bytes)
        eddy_http_end(response, file->bytes + range.start, (size_t)range.length);
    else
        eddy_http_send_file(response, file->fd, range.start, range.length);
}

static int status_for(int error)
{
    bool may_pass = error == -ENOMEM || error == -EMFILE || error == -ENFILE || error == -EAGAIN ||
                    error == -ECANCELED;
    return may_pass ? 503 : error == -EACCES || error == -EPERM ? 403 : 500;
}

static void answer(eddy_loop *loop, const waiter *self, const lookup *result)
{
    eddy_http_response *response = eddy_http_response_of(self->request);
    if (!result->error) {
        send_found(self, response, &result->file);
    } else if (result->error == -EISDIR && self->may_redirect) {
        redirect_to_folder(self->request, response);
    } else if (result->error != -ENOENT && result->error != -EISDIR) {
        eddy_fail_system(-result->error, "can't serve a file from %s", result->folder);
        eddy_http_answer_failure(response, status_for(result->error), result->error,
                                 eddy_last_error());
    } else if (self->missing) {
        bool is_timed =
            eddy_handler_begin(loop, "missing file", NULL, 0, (eddy_any_fn)self->missing);
        self->missing(self->request, response, self->arg);
        if (is_timed)
            eddy_handler_end(loop);
    } else {
        eddy_http_answer_plainly(response, 404);
    }
}

/* Look-ups. */

/* A folder can be shared, since all these requests had come before it was opened. */
static void find_files(void *first)
{
    last_folder last = {0};
    for (lookup *self = first; self; self = self->next)
        self->error = eddy_http_find_file(&self->file, self->folder, self->path, &last);
    eddy_http_forget_folder(&last);
}

static void answer_waiters(eddy_loop *loop, int status, lookup *self)
{
    if (status)
        self->error = status;
    /* A forked child can't tell how far its parent's thread had come. */
    if (status == -ECANCELED)
        self->file = (found_file){.fd = -1};
    while (!list_is_empty(&self->waiters)) {
        waiter *next = OWNER_OF(list_shift(&self->waiters), waiter, link);
        answer(loop, next, self);
        eddy_free(next);
    }
    eddy_http_clear_file(&self->file);
    eddy_free(self);
}

static void answer_all(eddy_loop *loop, int status, void *first)
{
    for (lookup *self = first, *next; self; self = next) {
        next = self->next;
        answer_waiters(loop, status, self);
    }
}

static void start_lookups(eddy_loop *loop, void *state)
{
    files_layer *layer = state;
    size_t share = (layer->table.count + JOBS_A_TICK - 1) / JOBS_A_TICK;
    while (layer->table.count) {
        lookup *first = NULL, **end = &first;
        for (size_t i = 0; layer->table.count && i < share && i < MOST_IN_A_JOB; i++) {
            *end = OWNER_OF(list_shift(&layer->lookups), lookup, link);
            hash_remove(&layer->table, &(*end)->by_key);
            end = &(*end)->next;
        }
        if (!eddy_add_job(loop, find_files, answer_all, first))
            answer_all(loop, -errno, first);
    }
}

static lookup *join_lookup(eddy_loop *loop, const char *key, size_t key_size)
{
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(files_layer),
        .flush = start_lookups,
    };
    files_layer *layer = eddy_layer_state(loop, &operations);
    if (!layer)
        return NULL;
    uint64_t hash = hash_bytes((uintptr_t)layer, key, key_size);
    HASH_FOR_EACH (link, &layer->table, hash) {
        lookup *known = OWNER_OF(link, lookup, by_key);
        if (known->key_size == key_size && memcmp(known->folder, key, key_size) == 0)
            return known;
    }
    lookup *self = eddy_alloc(sizeof *self + key_size);
    if (!self || hash_add(&layer->table, &self->by_key, hash) < 0) {
        eddy_free(self);
        return NULL;
    }
    if (layer->table.count == 1)
        list_init(&layer->lookups);
    list_append(&layer->lookups, &self->link);
    list_init(&self->waiters);
    self->file.fd = -1;
    self->key_size = key_size;
    self->path = (char *)memcpy(self->folder, key, key_size) + strlen(key) + 1;
    eddy_request_phases(loop, EDDY_PHASE_FLUSH);
    return self;
}

/* Requests. */

/* Returns the path in the folder, without its first slash, or NULL if it isn't below the prefix. */
static const char *strip_prefix(const char *path, const char *prefix, bool *lacks_slash)
{
    prefix = prefix ? prefix + strspn(prefix, "/") : "";
    size_t size = strlen(prefix);
    size -= size && prefix[size - 1] == '/';
    if (*path++ != '/' || strncmp(path, prefix, size) != 0)
        return NULL;
    *lacks_slash = size && !path[size];
    if (!size || *lacks_slash)
        return path + size;
    return path[size] == '/' ? path + size + 1 : NULL;
}

static int start_serving(eddy_http_request *request, const char *folder,
                         const eddy_http_folder_options *options)
{
    char key[2 * PATH_MAX];
    size_t folder_size = folder ? strlen(folder) + 1 : 0;
    if (folder_size <= 1 || folder_size > PATH_MAX)
        return eddy_fail(EINVAL, "the folder to serve is NULL, empty or longer than any path");
    bool lacks_slash = false;
    const char *path =
        options->path ? options->path + strspn(options->path, "/")
                      : strip_prefix(eddy_http_normal_path(request), options->prefix, &lacks_slash);
    size_t size = path ? strlen(path) : 0;
    bool is_folder = !lacks_slash && (!size || path[size - 1] == '/');
    const char *index = !is_folder ? "" : options->index ? options->index : "index.html";
    /* What can't name a file is looked up as a hidden one, and so takes the way of all that is
     * missing. */
    if (!path || size + strlen(index) + 2 > PATH_MAX)
        path = ".", index = "", size = 1;
    char *name = eddy_http_put(key, folder, folder_size);
    char *end = eddy_http_put_text(eddy_http_put(eddy_http_put_text(name, "/"), path, size), index);
    *end++ = '\0';

    const char *type = eddy_http_type_of(name, options->types);
    const char *cache_control = options->cache_control ? options->cache_control : "no-cache";
    size_t type_size = strlen(type) + 1, cache_size = strlen(cache_control) + 1;
    waiter *self = eddy_resize(NULL, sizeof *self + type_size + cache_size, 1);
    lookup *shared = self ? join_lookup(eddy_http_loop(request), key, (size_t)(end - key)) : NULL;
    if (!shared) {
        eddy_free(self);
        return -errno;
    }
    *self = (waiter){.request = request,
                     .missing = options->missing,
                     .arg = options->arg,
                     .may_redirect = !is_folder && !options->path};
    self->cache_control =
        memcpy(eddy_http_put(self->type, type, type_size), cache_control, cache_size);
    list_append(&shared->waiters, &self->link);
    return 0;
}

int eddy_http_serve_folder(eddy_http_request *request, const char *folder,
                           const eddy_http_folder_options *given)
{
    if (!request)
        return eddy_fail_null("HTTP request");
    eddy_http_response *response = eddy_http_response_of(request);
    eddy_http_folder_options options;
    int error = eddy_copy_sized(&options, sizeof options, given, "eddy_http_folder_options");
    if (!error)
        error = eddy_http_check_unattended(request);
    if (!error && strcmp(eddy_http_method(request), "GET") != 0 &&
        strcmp(eddy_http_method(request), "HEAD") != 0) {
        if (!(error = eddy_http_set_header(response, "Allow", "GET, HEAD")))
            eddy_http_answer_plainly(response, 405);
    } else if (!error) {
        error = start_serving(request, folder, &options);
    }
    if (error)
        eddy_http_answer_failure(response, status_for(error), error, eddy_last_error());
    return error;
}
