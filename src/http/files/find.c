#include "find.h"

#include "way.h"

#include "../message/syntax.h"
#include "base/descriptor.h"
#include "base/stamp.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALL_FILE = 32 * 1024,
    LANES = 8,
};

/* Passing through a folder shouldn't need the right to list it. */
#if defined O_SEARCH
#define FOR_PASSING (O_SEARCH | O_DIRECTORY | O_CLOEXEC)
#elif defined O_PATH
#define FOR_PASSING (O_PATH | O_DIRECTORY | O_CLOEXEC)
#else
#define FOR_PASSING (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#endif

bool eddy_http_is_hidden(const char *path)
{
    static const char shown[] = "/.well-known/";
    size_t size = sizeof shown - 2;
    if (strncmp(path, shown, size) == 0 && (!path[size] || path[size] == '/'))
        path += size;
    return strstr(path, "/.");
}

static int open_at(int folder, const char *name, int flags)
{
    int fd = fd_off_stdio(openat(folder, name, flags));
    return fd < 0 ? -errno : fd;
}

static int check_kind(const struct stat *status)
{
    if (S_ISLNK(status->st_mode))
        return -ELOOP;
    return S_ISREG(status->st_mode) ? 0 : S_ISDIR(status->st_mode) ? -EISDIR : -EACCES;
}

/* It looks first, since merely opening a device or a FIFO can have an effect. */
static int open_regular(int folder, const char *name, struct stat *status)
{
    if (fstatat(folder, *name ? name : ".", status, AT_SYMLINK_NOFOLLOW) < 0)
        return -errno;
    int error = check_kind(status);
    int fd = error
                 ? error
                 : open_at(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || !(error = fstat(fd, status) < 0 ? -errno : check_kind(status)))
        return fd;
    close(fd);
    return error;
}

/* Goes down one name at a time and follows no link, so that no race can lead it outside. */
static int open_folder(const char *top, const char *path, size_t size)
{
    char names[PATH_MAX];
    *eddy_http_put(names, path, size) = '\0';
    int fd = open_at(AT_FDCWD, top, FOR_PASSING);
    for (char *name = names + 1, *slash; fd >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
        *slash = '\0';
        int next = open_at(fd, name, FOR_PASSING | O_NOFOLLOW);
        close(fd);
        fd = next;
    }
    return fd;
}

void eddy_http_forget_folder(last_folder *last)
{
    if (last->top)
        close(last->fd);
    last->top = NULL;
}

static int walk(const char *top, const char *path, struct stat *status, last_folder *last)
{
    if (eddy_http_is_hidden(path) || strlen(path) >= PATH_MAX)
        return -ENOENT;
    size_t size = (size_t)(strrchr(path, '/') + 1 - path);
    if (!last->top || size != last->size || memcmp(path, last->path, size) != 0 ||
        strcmp(top, last->top) != 0) {
        eddy_http_forget_folder(last);
        /* First, so that a swap meanwhile can't give the old folder the new date. */
        int64_t date = eddy_http_date_of_way(top, path, size);
        int fd = open_folder(top, path, size);
        if (fd < 0)
            return fd;
        *last = (last_folder){top, path, size, fd, date};
    }
    return open_regular(last->fd, path + size, status);
}

/* The system says where links lead. If that is inside, the walk goes there without them. */
static int walk_past_links(const char *folder, const char *path, struct stat *status)
{
    char top[PATH_MAX], whole[PATH_MAX], real[PATH_MAX];
    if (!realpath(folder, top))
        return -errno;
    size_t size = top[1] ? strlen(top) : 0;
    if (snprintf(whole, sizeof whole, "%.*s%s", (int)size, top, path) >= (int)sizeof whole)
        return -ENOENT;
    /* Any other error could tell of what is outside. */
    if (!realpath(whole, real))
        return errno == ENOMEM || errno == EIO ? -errno : -ENOENT;
    if (strncmp(real, top, size) != 0 || (real[size] && real[size] != '/'))
        return -ENOENT;
    last_folder passed = {0};
    int fd = walk(top, real[size] ? real + size : "/", status, &passed);
    eddy_http_forget_folder(&passed);
    return fd;
}

/* Each system has its own error for a link that it was told not to follow. */
static bool may_mean_link(int error)
{
#ifdef EFTYPE
    if (error == -EFTYPE)
        return true;
#endif
    return error == -ELOOP || error == -ENOTDIR || error == -EMLINK;
}

static int read_small(found_file *file)
{
    size_t size = (size_t)file->version.size, have = 0;
    file->bytes = eddy_resize(NULL, size + 1, 1);
    if (!file->bytes)
        return -ENOMEM;
    for (ssize_t got = 1; have < size && got; have += (size_t)got) {
        got = read(file->fd, file->bytes + have, size - have);
        if (got < 0)
            return -errno;
    }
    file->version.size = have;
    close(file->fd);
    file->fd = -1;
    return 0;
}

/* In lanes, which the processor works on side by side. */
static uint64_t hash_contents(const char *bytes, size_t size)
{
    uint64_t lanes[LANES] = {0}, word;
    for (; size >= sizeof lanes; size -= sizeof lanes) {
        for (size_t i = 0; i < LANES; i++, bytes += sizeof word) {
            memcpy(&word, bytes, sizeof word);
            lanes[i] = hash_number(lanes[i] ^ word);
        }
    }
    return hash_number(hash_bytes(0, lanes, sizeof lanes)) ^ hash_bytes(0, bytes, size);
}

/* A fresh file could change again and keep its status, so it gets a tag that won't match again. */
static uint64_t digest_of(const found_file *file, const struct stat *status, eddy_ns now)
{
    if (file->bytes)
        return hash_contents(file->bytes, (size_t)file->version.size);
    return stamp_of(status) ^ (is_fresh_at(status, now) ? hash_number((uint64_t)now) : 0);
}

/*
 * cp -p, rsync and reproducible builds choose a file's mtime, but nobody can choose its ctime. Some
 * file systems, such as FAT, have the time of creation there.
 */
static int64_t date_of(const struct stat *status, eddy_ns now)
{
    int64_t modified = STAT_TIME(status, m).tv_sec, changed = STAT_TIME(status, c).tv_sec;
    return modified > changed && modified <= now / EDDY_SEC(1) ? modified : changed;
}

int eddy_http_find_file(found_file *file, const char *folder, const char *path, last_folder *last)
{
    struct stat status = {0};
    eddy_ns now = file_clock();
    int fd = walk(folder, path, &status, last);
    int64_t placed = last->date;
    if (may_mean_link(fd)) {
        placed = eddy_http_date_of_way(folder, path, strlen(path));
        fd = walk_past_links(folder, path, &status);
    }
    if (fd < 0)
        return may_mean_link(fd) || fd == -ENAMETOOLONG || fd == -EILSEQ ? -ENOENT : fd;
    file->fd = fd;
    int64_t changed = date_of(&status, now);
    file_version *version = &file->version;
    *version = (file_version){.size = (uint64_t)status.st_size,
                              .modified = changed > placed ? changed : placed,
                              .now = now / EDDY_SEC(1)};
    int error = version->size <= SMALL_FILE ? read_small(file) : 0;
    if (error)
        return error;
    char *out = eddy_http_put_number(eddy_http_put_text(version->tag, "\""), version->size, 16);
    out = eddy_http_put_number(eddy_http_put_text(out, "-"), digest_of(file, &status, now), 16);
    *eddy_http_put_text(out, "\"") = '\0';
    /* A second that isn't over may see another change, so its date must not vouch for this one. */
    int64_t last_over = (now - time_step(&status)) / EDDY_SEC(1) - 1;
    eddy_http_format_date(version->date,
                          version->modified < last_over ? version->modified : last_over);
    return 0;
}

void eddy_http_clear_file(found_file *file)
{
    eddy_free(file->bytes);
    if (file->fd >= 0)
        close(file->fd);
    *file = (found_file){.fd = -1};
}
