/* A scratch folder to work in, and a mirror of a watched path that is kept from its reports alone.
 */
#ifndef TESTS_WATCH_RIG_H
#define TESTS_WATCH_RIG_H

#include "support/test.h"

#include <eddy/watch.h>

#include <sys/stat.h>

/* Everything that the backend has a part in is shared with inotify, so the mock needs only one. */
#ifdef ON_MOCK_KQUEUE
#define WATCH_TEST(suite, name) WATCH_TEST_ONCE(suite, name)
#else
#define WATCH_TEST(suite, name)                                                                    \
    static void suite##_##name##_steps(eddy_loop *loop);                                           \
    THREADED_TEST(suite, name)                                                                     \
    {                                                                                              \
        run_in_scratch(loop, suite##_##name##_steps, false);                                       \
    }                                                                                              \
    static void suite##_##name##_steps(eddy_loop *loop)
#endif

#define WATCH_TEST_ONCE(suite, name)                                                               \
    static void suite##_##name##_steps(eddy_loop *loop);                                           \
    THREADED_TEST_ONCE(suite, name)                                                                \
    {                                                                                              \
        run_in_scratch(NULL, suite##_##name##_steps, false);                                       \
    }                                                                                              \
    static void suite##_##name##_steps(eddy_loop *loop)

/* A test that must hold with events, and once more with polling. */
#define SCENARIO(suite, name)                                                                      \
    static void suite##_##name##_steps(eddy_loop *loop);                                           \
    THREADED_TEST_ONCE(suite, name##_polled)                                                       \
    {                                                                                              \
        run_in_scratch(NULL, suite##_##name##_steps, true);                                        \
    }                                                                                              \
    WATCH_TEST(suite, name)

/* Runs `steps` in an empty working folder, on the virtual clock. A NULL `loop` means a new one. */
void run_in_scratch(eddy_loop *loop, void (*steps)(eddy_loop *loop), bool polled);

struct mirror {
    eddy_loop *loop;
    eddy_watch *watch;
    const char *path;
    bool is_recursive, is_polled;
    unsigned readies, changes, gaps, errors, closes;
    int error;
    char message[512];
    /* Reports may have been lost, so they needn't fit the mirror. */
    bool is_lenient;
    /* Runs after each change. */
    void (*on_change)(struct mirror *mirror);
    struct mirror_entry *entries;
    size_t count;
    char recent[64][96];
    size_t recent_count;
};

/* Starts a watch, and returns NULL if that fails. The mirror lasts until the test ends. */
struct mirror *start_mirror(eddy_loop *loop, const char *path, eddy_watch_options options);

/* Starts one and lets it settle, after which it has no recent changes. */
struct mirror *watch_path(eddy_loop *loop, const char *path);
struct mirror *watch_tree(eddy_loop *loop, const char *path);

/* Runs until the loop has nothing left to do but to poll again, and has polled. */
void settle(eddy_loop *loop);

/* Settles, and checks that the mirror has the same paths and contents as the disk. */
#define CHECK_MIRROR(mirror) check_mirror(__FILE__, __LINE__, mirror, NULL)

/*
 * Also checks the changes since the last check, in any order and without repeats: +created,
 * ~modified, -removed or ?, with a slash after a folder. Polling may add modifications.
 */
#define CHECK_CHANGES(mirror, changes) check_mirror(__FILE__, __LINE__, mirror, changes)

void check_mirror(const char *file, int line, struct mirror *mirror, const char *changes);

void put_file(const char *path, const char *text);
void append_to_file(const char *path, const char *text);

/* As mkdir -p and rm -rf. */
void make_folders(const char *path);
void remove_tree(const char *path);

/* The text is valid for the next three calls. */
const char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
