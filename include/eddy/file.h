/*
 * Files and folders, without waiting for the disk on the loop's thread.
 *
 * Operations. Each call starts an operation and returns its id. Its callback, which may be NULL,
 * runs exactly once and never before the call returns; until then the operation is work. A call
 * that returns 0 has failed, and no callback follows: with EINVAL, ENOMEM, or ECANCELED while the
 * loop is being freed. Every other failure goes to the callback. Paths are copied, and a relative
 * one counts from the working folder at the time that the operation runs. Only the loop's thread
 * may make these calls.
 *
 * Order. Operations that name the same path, spelled the same way, or use a file that was opened by
 * it, take effect and call back in the order of the calls. Others run side by side, on a thread for
 * each processor and at least 4.
 *
 * Freeing. eddy_loop_free() cancels the operations that only read, finishes the rest, closes the
 * files and runs every callback. Its result is the first failure to change something that no
 * callback has heard of. In a forked child, the parent's operations end with -ECANCELED.
 */
#ifndef EDDY_FILE_H
#define EDDY_FILE_H

#include <eddy/loop.h>

EDDY_BEGIN_DECLS

/** An open file. It lasts until eddy_file_close(). */
typedef struct eddy_file eddy_file;

/** Names an operation of one loop. 0 is never an operation, and a dead id is harmless. */
typedef uint64_t eddy_file_op;

/** What a name in a folder stands for. */
typedef enum eddy_file_kind {
    /** A device, a pipe or a socket. */
    EDDY_FILE_OTHER,
    EDDY_FILE_REGULAR,
    EDDY_FILE_FOLDER,
    /** A symbolic link. */
    EDDY_FILE_LINK,
} eddy_file_kind;

/** What stat() says of a file. Only the library makes one, and it may grow. */
typedef struct eddy_file_info {
    eddy_file_kind kind;
    /** The permission bits, such as 0644. */
    uint32_t mode;
    uint32_t user, group;
    /** Its length, and the room that it takes on the disk, in bytes. */
    uint64_t size, allocated;
    /** Together the first two identify the file. */
    uint64_t device, inode, links;
    /** Nanoseconds since 1970. `changed` also moves when only the attributes do. */
    int64_t accessed, modified, changed;
} eddy_file_info;

/** A name in a folder. It never grows. */
typedef struct eddy_folder_entry {
    const char *name;
    eddy_file_kind kind;
} eddy_folder_entry;

/**
 * How an operation ended. It and all that it points to last for the callback only. A field that the
 * operation doesn't give is zero. Only the library makes one, and it may grow.
 */
typedef struct eddy_file_result {
    /** 0, or a negative errno. */
    int error;
    /** After a failure, a sentence that names the path. Otherwise "". */
    const char *message;
    /** The operation's path, or the first of two. For a temporary file, the one that it got. */
    const char *path;
    /** The file that the operation was on. NULL once eddy_file_close() has been called on it. */
    eddy_file *file;
    /** The bytes that were read, or the path that was asked for. */
    const char *data;
    /** How many bytes were read, written or copied, also before a failure. */
    uint64_t size;
    /** From eddy_file_stat() and eddy_path_stat(). */
    const eddy_file_info *info;
    /** From eddy_folder_list(). */
    const eddy_folder_entry *entries;
    size_t count;
} eddy_file_result;

/** Hears that an operation has ended. */
typedef void (*eddy_file_fn)(eddy_loop *loop, const eddy_file_result *result, void *arg);

/** Flags. Each call says which it takes, and fails with EINVAL on any other. */
enum {
    EDDY_FILE_READ = 1 << 0,
    EDDY_FILE_WRITE = 1 << 1,
    /** Writing, always at the end. */
    EDDY_FILE_APPEND = 1 << 2,
    /** Makes the file if there is none. */
    EDDY_FILE_CREATE = 1 << 3,
    /** Makes the file, and fails with -EEXIST if there is one. */
    EDDY_FILE_NEW = 1 << 4,
    /** Empties the file. It needs EDDY_FILE_WRITE or EDDY_FILE_APPEND. */
    EDDY_FILE_TRUNCATE = 1 << 5,
    /** If the path ends in a symbolic link, stat describes the link, and opening fails. */
    EDDY_FILE_NO_FOLLOW = 1 << 6,
    /** What is made is for its owner alone. Otherwise the umask decides. */
    EDDY_FILE_PRIVATE = 1 << 7,
    /** Makes the missing folders above too, and accepts a folder that is there already. */
    EDDY_FILE_PARENTS = 1 << 8,
    /** The callback comes only once the result would survive a power cut. */
    EDDY_FILE_DURABLE = 1 << 9,
};

/** In place of an offset: at the file's position, which then moves, as with read() and write(). */
#define EDDY_FILE_NEXT UINT64_MAX

/* Whole files. */

/** The default limit of eddy_path_read(), in bytes. */
enum {
    EDDY_FILE_READ_LIMIT = 64 * 1024 * 1024
};

/**
 * Reads a whole file into `data`, and puts a NUL after it. A file of more than `limit` bytes gives
 * -EFBIG. 0 is the default limit, and SIZE_MAX is none.
 */
EDDY_API eddy_file_op eddy_path_read(eddy_loop *loop, const char *path, size_t limit,
                                     eddy_file_fn done, void *arg);

/**
 * Makes or replaces a file, with a copy of `data`, atomically and durably: readers see the old file
 * or the new one, also after a crash. It takes EDDY_FILE_NEW and EDDY_FILE_PRIVATE.
 *
 * The new file is written beside the old one and renamed over it. It keeps the old one's
 * permissions, and its owner if the process may give it away. A symbolic link is followed; other
 * hard links keep the old contents. Only a regular file that the process may write is replaced. A
 * chain of 40 symbolic links or more gives -ELOOP.
 */
EDDY_API eddy_file_op eddy_path_replace(eddy_loop *loop, const char *path, const void *data,
                                        size_t size, unsigned flags, eddy_file_fn done, void *arg);

/**
 * Copies a regular file, holes included. `to` is replaced as by eddy_path_replace(), so a copy that
 * fails or is cancelled leaves it as it was. A new file gets the permissions of `from`, less the
 * umask. It takes EDDY_FILE_NEW, EDDY_FILE_PRIVATE and EDDY_FILE_DURABLE. If both paths lead to one
 * file, it gives -EINVAL.
 */
EDDY_API eddy_file_op eddy_path_copy(eddy_loop *loop, const char *from, const char *to,
                                     unsigned flags, eddy_file_fn done, void *arg);

/* Open files. */

/**
 * Begins to open a file, and returns it at once, or NULL. Operations on it wait for the opening,
 * and if that fails they fail with its error. Close the file either way.
 *
 * `flags` has at least one of EDDY_FILE_READ, EDDY_FILE_WRITE and EDDY_FILE_APPEND, and any of
 * EDDY_FILE_CREATE, EDDY_FILE_NEW, EDDY_FILE_TRUNCATE, EDDY_FILE_NO_FOLLOW and EDDY_FILE_PRIVATE. A
 * folder gives -EISDIR, and a pipe -ESPIPE: that needs a stream. A device is never waited for, and
 * gives -EAGAIN instead.
 */
EDDY_API eddy_file *eddy_file_open(eddy_loop *loop, const char *path, unsigned flags,
                                   eddy_file_fn done, void *arg);

/**
 * As eddy_file_open(), for a new private file to read and write. Its path is `prefix`, such as
 * "/var/tmp/upload-", and ten random characters. Removing it is up to you.
 */
EDDY_API eddy_file *eddy_file_open_temporary(eddy_loop *loop, const char *prefix, eddy_file_fn done,
                                             void *arg);

/**
 * Makes a file of the descriptor of a regular file, and closes that with the file. It fails with
 * NULL, and with EBADF or EINVAL for any other `fd`, which is then still the caller's.
 */
EDDY_API eddy_file *eddy_file_adopt(eddy_loop *loop, int fd);

/**
 * Reads `size` bytes from `offset`, or fewer only if the file ends. They go into `buffer`, which is
 * the library's from now until the callback. If that is NULL, the library provides one.
 */
EDDY_API eddy_file_op eddy_file_read(eddy_file *file, void *buffer, size_t size, uint64_t offset,
                                     eddy_file_fn done, void *arg);

/**
 * Writes a copy of all of `data` at `offset`, which must be EDDY_FILE_NEXT on a file that appends.
 * Nothing limits how much may be queued; for back-pressure, use a stream.
 */
EDDY_API eddy_file_op eddy_file_write(eddy_file *file, const void *data, size_t size,
                                      uint64_t offset, eddy_file_fn done, void *arg);

/** As eddy_file_write(), without the copy. `data` must stay unchanged until the callback. */
EDDY_API eddy_file_op eddy_file_write_borrowed(eddy_file *file, const void *data, size_t size,
                                               uint64_t offset, eddy_file_fn done, void *arg);

/**
 * Puts what has been written on the disk, so that it survives a power cut. Some file systems may
 * still lose the name of a file that is new: eddy_path_replace() makes one that lasts.
 */
EDDY_API eddy_file_op eddy_file_sync(eddy_file *file, eddy_file_fn done, void *arg);

/** Cuts the file to `size` bytes, or extends it with zeroes. */
EDDY_API eddy_file_op eddy_file_truncate(eddy_file *file, uint64_t size, eddy_file_fn done,
                                         void *arg);

/** Gives `info`. */
EDDY_API eddy_file_op eddy_file_stat(eddy_file *file, eddy_file_fn done, void *arg);

/**
 * Closes the file after its other operations. Don't use `file` again. The callback gets the file's
 * first failure to open, write, truncate, sync or close, so that one check covers them all.
 *
 * It can't be cancelled, and needs no memory. It returns 0, or fails if `file` is NULL.
 */
EDDY_API int eddy_file_close(eddy_file *file, eddy_file_fn done, void *arg);

/**
 * Returns the descriptor, which stays the file's, or -EBADF until the opening has called back and
 * if it failed. For a stream on the file, give eddy_stream_open() a duplicate.
 */
EDDY_API int eddy_file_fd(const eddy_file *file);

/* Paths and folders. */

/** Gives `info`. It takes EDDY_FILE_NO_FOLLOW. */
EDDY_API eddy_file_op eddy_path_stat(eddy_loop *loop, const char *path, unsigned flags,
                                     eddy_file_fn done, void *arg);

/** Renames a file or folder within one file system, over whatever file is at `to`. */
EDDY_API eddy_file_op eddy_path_rename(eddy_loop *loop, const char *from, const char *to,
                                       eddy_file_fn done, void *arg);

/** Makes `to` a hard link to `from`, which isn't followed if it is a symbolic link. */
EDDY_API eddy_file_op eddy_path_link(eddy_loop *loop, const char *from, const char *to,
                                     eddy_file_fn done, void *arg);

/** Makes `path` a symbolic link that holds `target`. */
EDDY_API eddy_file_op eddy_path_symlink(eddy_loop *loop, const char *target, const char *path,
                                        eddy_file_fn done, void *arg);

/** Gives what a symbolic link holds, as a string in `data`. */
EDDY_API eddy_file_op eddy_path_read_link(eddy_loop *loop, const char *path, eddy_file_fn done,
                                          void *arg);

/** Gives the real path, absolute and without links, "." or "..", as a string in `data`. */
EDDY_API eddy_file_op eddy_path_resolve(eddy_loop *loop, const char *path, eddy_file_fn done,
                                        void *arg);

/** Removes a file, a link or an empty folder. */
EDDY_API eddy_file_op eddy_path_remove(eddy_loop *loop, const char *path, eddy_file_fn done,
                                       void *arg);

/** Makes a folder. It takes EDDY_FILE_PARENTS and EDDY_FILE_PRIVATE. */
EDDY_API eddy_file_op eddy_folder_make(eddy_loop *loop, const char *path, unsigned flags,
                                       eddy_file_fn done, void *arg);

/** Makes a new private folder, named as by eddy_file_open_temporary(), and gives its `path`. */
EDDY_API eddy_file_op eddy_folder_make_temporary(eddy_loop *loop, const char *prefix,
                                                 eddy_file_fn done, void *arg);

/** Gives a folder's `entries`, sorted as by strcmp(), without "." and "..". */
EDDY_API eddy_file_op eddy_folder_list(eddy_loop *loop, const char *path, eddy_file_fn done,
                                       void *arg);

/* Cancelling. */

/**
 * Returns true if this kept the operation from starting. Its callback still comes, with -ECANCELED,
 * and perhaps ahead of its turn. Of those that have started, a long read, listing, copy or
 * replacement soon ends in the same way, and the others go on. The callback says which happened.
 */
EDDY_API bool eddy_cancel_file_op(eddy_loop *loop, eddy_file_op op);

/** Cancels each operation on the file, its opening included. The file must still be closed. */
EDDY_API void eddy_file_cancel_all(eddy_file *file);

EDDY_END_DECLS

#endif
