#include "rig.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    MOST_MIRRORS = 2048
};

struct mirror_entry {
    char *path;
    bool is_folder;
    /* Of a file's mode and contents, or a link's target, as they were when last reported. */
    uint64_t digest;
};

static bool polls_all;
static struct mirror *mirrors[MOST_MIRRORS];
static size_t mirror_count;

const char *text_of(const char *format, ...)
{
    static char texts[4][2 * PATH_MAX];
    static unsigned next;
    char *text = texts[next++ % 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof *texts, format, arguments);
    va_end(arguments);
    return text;
}

static void write_file(const char *path, const char *text, int flags)
{
    int fd = open(path, O_WRONLY | O_CREAT | flags, 0644);
    CHECK_GE(fd, 0);
    write_text(fd, text);
    CHECK_OK(close(fd));
}

void put_file(const char *path, const char *text)
{
    write_file(path, text, O_TRUNC);
}

void append_to_file(const char *path, const char *text)
{
    write_file(path, text, O_APPEND);
}

void make_folders(const char *path)
{
    char part[PATH_MAX];
    for (size_t end = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        snprintf(part, sizeof part, "%.*s", (int)end, path);
        CHECK(mkdir(part, 0755) == 0 || errno == EEXIST);
    }
}

static const char *next_name(DIR *listing)
{
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

static void remove_at(int folder, const char *path)
{
    int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd >= 0) {
        DIR *listing = fdopendir(fd);
        CHECK(listing);
        for (const char *name; (name = next_name(listing));)
            remove_at(fd, name);
        closedir(listing);
    }
    unlinkat(folder, path, fd >= 0 ? AT_REMOVEDIR : 0);
}

void remove_tree(const char *path)
{
    remove_at(AT_FDCWD, path);
}

static uint64_t digest_of(const char *path, bool follows)
{
    char bytes[4096];
    struct stat status = {0};
    ssize_t size = follows ? -1 : readlink(path, bytes, sizeof bytes);
    int fd = size < 0 ? open(path, O_RDONLY | O_NONBLOCK) : -1;
    if (fd >= 0) {
        CHECK_OK(fstat(fd, &status));
        size = read(fd, bytes, sizeof bytes);
        close(fd);
    }
    uint64_t digest = status.st_mode + ((uint64_t)status.st_size << 16);
    for (ssize_t i = 0; i < size; i++)
        digest = digest * 1000003 + (unsigned char)bytes[i];
    return digest;
}

static struct mirror_entry *find(const struct mirror *mirror, const char *path, size_t length)
{
    for (size_t i = mirror->count; i--;)
        if (strncmp(mirror->entries[i].path, path, length) == 0 && !mirror->entries[i].path[length])
            return &mirror->entries[i];
    return NULL;
}

static void add(struct mirror *mirror, const char *path, bool is_folder)
{
    if (mirror->count % 64 == 0) {
        void *entries = realloc(mirror->entries, (mirror->count + 64) * sizeof *mirror->entries);
        CHECK(entries);
        mirror->entries = entries;
    }
    uint64_t digest = is_folder ? 0 : digest_of(path, strcmp(path, mirror->path) == 0);
    mirror->entries[mirror->count++] = (struct mirror_entry){strdup(path), is_folder, digest};
}

static void forget_all(struct mirror *mirror)
{
    while (mirror->count)
        free(mirror->entries[--mirror->count].path);
    free(mirror->entries);
    mirror->entries = NULL;
}

static void read_disk(struct mirror *mirror, const char *path, bool is_top)
{
    struct stat status;
    if ((is_top ? stat(path, &status) : lstat(path, &status)) < 0)
        return;
    add(mirror, path, S_ISDIR(status.st_mode));
    DIR *listing =
        S_ISDIR(status.st_mode) && (is_top || mirror->is_recursive) ? opendir(path) : NULL;
    if (!listing)
        return;
    for (const char *name; (name = next_name(listing));) {
        char inner[PATH_MAX];
        snprintf(inner, sizeof inner, "%s/%s", path, name);
        read_disk(mirror, inner, false);
    }
    closedir(listing);
}

static void remember(struct mirror *mirror, const eddy_change *change)
{
    char text[sizeof *mirror->recent] = "?";
    if (change->kind != EDDY_CHANGE_LOOK_AGAIN)
        snprintf(text, sizeof text, "%c%s%s", " +~-"[change->kind], change -> path,
                 change -> is_folder ? "/" : "");
    for (size_t i = 0; i < mirror->recent_count; i++)
        if (strcmp(mirror->recent[i], text) == 0)
            return;
    if (mirror->recent_count < sizeof mirror->recent / sizeof *mirror->recent)
        memcpy(mirror->recent[mirror->recent_count++], text, sizeof text);
}

/* Each report must make sense after those before it. */
static void check_order(const struct mirror *mirror, const eddy_change *change,
                        const struct mirror_entry *entry)
{
    const char *path = change->path;
    if ((change->kind == EDDY_CHANGE_CREATED) == (entry != NULL))
        FAIL("change %d of %s, which is %s", change->kind, path, entry ? "known" : "unknown");
    CHECK(!entry || entry->is_folder == change->is_folder);
    if (*change->relative) {
        const struct mirror_entry *folder = find(mirror, path, (size_t)(strrchr(path, '/') - path));
        CHECK(folder && folder->is_folder);
    }
    size_t length = strlen(path);
    for (size_t i = 0; change->kind == EDDY_CHANGE_REMOVED && i < mirror->count; i++)
        CHECK(strncmp(mirror->entries[i].path, path, length) != 0 ||
              mirror->entries[i].path[length] != '/');
}

static void on_change(eddy_watch *watch, const eddy_change *change, void *arg)
{
    struct mirror *mirror = arg;
    CHECK(watch == mirror->watch && !mirror->closes);
    CHECK_STR(change->path,
              text_of("%s%s%s", mirror->path, *change->relative ? "/" : "", change->relative));
    mirror->changes++;
    remember(mirror, change);
    if (change->kind == EDDY_CHANGE_LOOK_AGAIN) {
        mirror->gaps++;
        forget_all(mirror);
        read_disk(mirror, mirror->path, true);
    } else {
        struct mirror_entry *entry = find(mirror, change->path, strlen(change->path));
        if (!mirror->is_lenient)
            check_order(mirror, change, entry);
        if (entry) {
            free(entry->path);
            *entry = mirror->entries[--mirror->count];
        }
        if (change->kind != EDDY_CHANGE_REMOVED)
            add(mirror, change->path, change->is_folder);
    }
    if (mirror->on_change)
        mirror->on_change(mirror);
}

static void on_ready(eddy_watch *watch, void *arg)
{
    struct mirror *mirror = arg;
    CHECK(watch == mirror->watch && !mirror->closes && !mirror->readies++);
}

static void on_error(eddy_watch *watch, int error, const char *message, void *arg)
{
    struct mirror *mirror = arg;
    CHECK(watch == mirror->watch && !mirror->closes && error < 0);
    mirror->errors++;
    mirror->error = error;
    snprintf(mirror->message, sizeof mirror->message, "%s", message);
}

static void on_close(eddy_watch *watch, void *arg)
{
    struct mirror *mirror = arg;
    CHECK(watch == mirror->watch && !mirror->closes++);
    eddy_watch_close(watch);
    forget_all(mirror);
}

struct mirror *start_mirror(eddy_loop *loop, const char *path, eddy_watch_options options)
{
    static const eddy_watch_handlers handlers = {sizeof handlers, on_ready, on_change, on_error,
                                                 on_close};
    struct mirror *mirror = calloc(1, sizeof *mirror);
    CHECK(mirror && mirror_count < MOST_MIRRORS);
    mirrors[mirror_count++] = mirror;
    options.size = sizeof options;
    options.poll |= polls_all;
    options.report_existing = true;
    mirror->loop = loop;
    mirror->path = path;
    mirror->is_recursive = options.recursive;
    mirror->is_polled = options.poll;
    mirror->watch = eddy_watch_path(loop, path, &options, &handlers, mirror);
    return mirror->watch ? mirror : NULL;
}

static struct mirror *settled(struct mirror *mirror)
{
    CHECK(mirror);
    CHECK_MIRROR(mirror);
    CHECK_EQ(mirror->readies, 1);
    return mirror;
}

struct mirror *watch_path(eddy_loop *loop, const char *path)
{
    return settled(start_mirror(loop, path, (eddy_watch_options){0}));
}

struct mirror *watch_tree(eddy_loop *loop, const char *path)
{
    return settled(start_mirror(loop, path, (eddy_watch_options){.recursive = true}));
}

static void note_time(eddy_loop *loop, eddy_timer timer, void *has_passed)
{
    *(bool *)has_passed = true;
}

void settle(eddy_loop *loop)
{
    /* The virtual clock only moves while no job is pending and no descriptor is ready. */
    bool has_passed = false;
    /* An odd time, so that no poll is starting as it ends. */
    CHECK(eddy_add_timer(loop, EDDY_SEC(2.5) + 1, note_time, &has_passed));
    RUN_UNTIL(loop, has_passed);
}

static void check_changes(const char *file, int line, struct mirror *mirror, const char *changes)
{
    char heard[4096] = " ", expected[4096];
    snprintf(expected, sizeof expected, " %s ", changes);
    bool is_right = true;
    for (size_t i = 0; i < mirror->recent_count; i++) {
        const char *change = mirror->recent[i];
        snprintf(heard + strlen(heard), sizeof heard - strlen(heard), "%s ", change);
        is_right &=
            strstr(expected, text_of(" %s ", change)) || (mirror->is_polled && *change == '~');
    }
    for (char *rest, *word = strtok_r(expected, " ", &rest); word;
         word = strtok_r(NULL, " ", &rest))
        is_right &= strstr(heard, text_of(" %s ", word)) != NULL;
    if (!is_right)
        fail_at(file, line, "heard \"%s\", and not \"%s\"", heard, changes);
}

void check_mirror(const char *file, int line, struct mirror *mirror, const char *changes)
{
    settle(mirror->loop);
    if (changes)
        check_changes(file, line, mirror, changes);
    mirror->recent_count = 0;
    struct mirror disk = {.path = mirror->path, .is_recursive = mirror->is_recursive};
    read_disk(&disk, disk.path, true);
    for (size_t i = 0; i < disk.count; i++) {
        const struct mirror_entry *real = &disk.entries[i];
        const struct mirror_entry *entry = find(mirror, real->path, strlen(real->path));
        if (!entry || entry->is_folder != real->is_folder || entry->digest != real->digest)
            fail_at(file, line, "%s is %s in the mirror", real->path, entry ? "old" : "missing");
    }
    for (size_t i = 0; mirror->count != disk.count && i < mirror->count; i++)
        if (!find(&disk, mirror->entries[i].path, strlen(mirror->entries[i].path)))
            fail_at(file, line, "%s is only in the mirror", mirror->entries[i].path);
    forget_all(&disk);
}

void run_in_scratch(eddy_loop *loop, void (*steps)(eddy_loop *loop), bool polled)
{
    /* Others' files come and go in the temporary folder, which no watch here should hear of. */
    char top[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    snprintf(top, sizeof top, "%s/eddy-watch-XXXXXX", temporary ? temporary : "/tmp");
    CHECK(mkdtemp(top));
    CHECK_OK(chdir(top));
    make_folders("a/b");
    CHECK_OK(chdir("a/b"));

    polls_all = polled;
    eddy_loop *own = loop ? NULL : eddy_loop_new(NULL);
    CHECK_OK(eddy_use_virtual_clock(loop ? loop : own));
    steps(loop ? loop : own);
    stop_failing_allocations();
    CHECK_OK(eddy_loop_free(own));
    CHECK_OK(chdir("/"));
    remove_tree(top);
}
