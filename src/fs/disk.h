/*
 * System calls on files, with each difference between systems behind one function. Any thread may
 * call these. They fail with a negative errno and no message.
 */
#ifndef EDDY_FS_DISK_H
#define EDDY_FS_DISK_H

#include <eddy/file.h>

#include <sys/stat.h>
#include <sys/uio.h>

enum {
    /* Long work can be cancelled after each piece of this size. */
    DISK_PIECE = 8 * 1024 * 1024
};

/* Stands at the end of a name, for the random characters that make it unique. */
#define UNIQUE_PLACEHOLDER "XXXXXXXXXX"

/* One read or write, which may be short. `offset` may be EDDY_FILE_NEXT. */
ssize_t eddy_disk_read(int fd, void *buffer, size_t size, uint64_t offset);
ssize_t eddy_disk_write(int fd, const struct iovec *pieces, int count, uint64_t offset);

int eddy_disk_write_all(int fd, const void *data, size_t size, uint64_t offset);

/* Copies within the kernel, at the same offset in both files. It gives 0 if it can't. */
size_t eddy_disk_copy(int from, int to, size_t size, uint64_t offset);

/* Finds the first run of data from `*start` on. Without one, both are the file's length. */
void eddy_disk_find_data(int fd, uint64_t *start, uint64_t *end);

/*
 * Opens a file or a device, without waiting for another process, and describes it. A folder gives
 * -EISDIR, and a pipe -ESPIPE.
 */
int eddy_disk_open(const char *path, int flags, mode_t mode, struct stat *status);

/* Makes a file, and opens it, or a folder. It fills in the UNIQUE_PLACEHOLDER of `path`. */
int eddy_disk_open_unique(char *path, mode_t mode);
int eddy_disk_make_unique_folder(char *path);

/* Renames a file, and fails with -EEXIST if the name is taken. */
int eddy_disk_rename_to_new(const char *from, const char *to);

int eddy_disk_sync(int fd);
int eddy_disk_close(int fd);

/* Gives `fd` the permissions of the file at `path`, and its owner if it may. */
int eddy_disk_keep_access(int fd, const char *path, const struct stat *status);

eddy_file_kind eddy_disk_kind(mode_t mode);
void eddy_disk_describe(const struct stat *status, eddy_file_info *info);

/* Turns the -1 of a system call into a negative errno. */
#define DISK_RESULT(call) ((call) < 0 ? -errno : 0)

#endif
