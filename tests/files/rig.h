/* A scratch folder, plain calls to fill and check it, and a record of what callbacks were told. */
#ifndef TESTS_FILES_RIG_H
#define TESTS_FILES_RIG_H

#include "support/test.h"

#include <eddy/file.h>

/** Makes an empty folder in the build tree and works in it, and removes it again. */
void enter_scratch_folder(void);
void leave_scratch_folder(void);

/** The same, with a loop on the default backend. finish() runs and frees it. */
eddy_loop *begin(void);
void finish(eddy_loop *loop);

void put_bytes(const char *path, const void *data, size_t size);
void put_text(const char *path, const char *text);

/** A file's contents, or NULL. They are valid until the next call. `size` may be NULL. */
const char *contents_of(const char *path, size_t *size);

/** The names in a folder, sorted, with spaces between. They are valid until the next call. */
const char *names_in(const char *folder);

mode_t mode_of(const char *path);

/** Bytes that differ from place to place: at least 4 MiB of them. */
const char *pattern(void);

/** Drops a file from the page cache, as far as the system allows. */
void make_cold(const char *path);

/** A copy of a result. */
struct outcome {
    int calls, error;
    uint64_t size;
    eddy_file_info info;
    char message[1024], path[256], text[256];
};

/** Callbacks. The first fills a struct outcome, and the second traces a label and any failure. */
void record(eddy_loop *loop, const eddy_file_result *result, void *arg);
void trace_result(eddy_loop *loop, const eddy_file_result *result, void *arg);

/** Runs the loop, after a call that was given `record, &last`. Returns `last.error`. */
extern struct outcome last;
int result_of(eddy_loop *loop, uint64_t started);

/** Runs the loop through planned faults, which `stop` then ends. Returns true if one came. */
bool run_through_faults(eddy_loop *loop, bool (*stop)(void));

#endif
