#include "rig.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    PATTERN_SIZE = 4 * 1024 * 1024 + 4096
};

struct outcome last;
static char scratch[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

void enter_scratch_folder(void)
{
    snprintf(scratch, sizeof scratch, "%s", build_path("tests/scratch-XXXXXX"));
    CHECK(mkdtemp(scratch));
    CHECK_OK(chdir(scratch));
    umask(022);
}

void leave_scratch_folder(void)
{
    CHECK_OK(chdir(".."));
    CHECK_OK(nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS));
}

eddy_loop *begin(void)
{
    enter_scratch_folder();
    eddy_loop *loop = eddy_loop_new(NULL);
    CHECK(loop);
    return loop;
}

void finish(eddy_loop *loop)
{
    CHECK_OK(eddy_run(loop));
    CHECK_OK(eddy_loop_free(loop));
    leave_scratch_folder();
}

void put_bytes(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "w");
    CHECK(file);
    CHECK_EQ(fwrite(data, 1, size, file), size);
    CHECK_OK(fclose(file));
}

void put_text(const char *path, const char *text)
{
    put_bytes(path, text, strlen(text));
}

const char *contents_of(const char *path, size_t *size)
{
    static char contents[4 * PATTERN_SIZE];
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    size_t length = fread(contents, 1, sizeof contents - 1, file);
    CHECK_OK(fclose(file));
    contents[length] = '\0';
    if (size)
        *size = length;
    return contents;
}

const char *names_in(const char *folder)
{
    static char names[4096];
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort), length = 0;
    CHECK_GE(count, 0);
    names[0] = '\0';
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            length += snprintf(names + length, sizeof names - (size_t)length, "%s%s",
                               length ? " " : "", name);
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}

mode_t mode_of(const char *path)
{
    struct stat status;
    CHECK_OK(stat(path, &status));
    return status.st_mode & 07777;
}

const char *pattern(void)
{
    static uint32_t words[PATTERN_SIZE / sizeof(uint32_t)];
    for (uint32_t i = words[1] ? UINT32_MAX : 0; i < sizeof words / sizeof *words; i++)
        words[i] = (i + 1) * 2654435761U;
    return (const char *)words;
}

void make_cold(const char *path)
{
    int fd = open(path, O_RDONLY);
    CHECK_OK(fsync(fd));
#ifdef POSIX_FADV_DONTNEED
    CHECK_OK(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
#endif
    CHECK_OK(close(fd));
}

void record(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    struct outcome *outcome = arg;
    CHECK_EQ(!result->error, !*result->message);
    *outcome = (struct outcome){outcome->calls + 1, result->error, .size = result->size};
    if (result->info)
        outcome->info = *result->info;
    snprintf(outcome->message, sizeof outcome->message, "%s", result->error ? result->message : "");
    snprintf(outcome->path, sizeof outcome->path, "%s", result->path);
    if (result->data)
        memcpy(outcome->text, result->data,
               result->size < sizeof outcome->text ? (size_t)result->size
                                                   : sizeof outcome->text - 1);
    for (size_t i = 0, length = 0; i < result->count && length < sizeof outcome->text; i++)
        length += (size_t)snprintf(outcome->text + length, sizeof outcome->text - length, "%s%s%c",
                                   i ? " " : "", result->entries[i].name,
                                   "?./@"[result->entries[i].kind]);
}

void trace_result(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    const char *failure = result->error == -ECANCELED ? "-cancelled" : "-failed";
    trace("%s%s", (const char *)arg, result->error ? failure : "");
}

int result_of(eddy_loop *loop, uint64_t started)
{
    CHECK(started);
    int calls = last.calls;
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(last.calls, calls + 1);
    return last.error;
}

bool run_through_faults(eddy_loop *loop, bool (*stop)(void))
{
    int error = eddy_run(loop);
    bool spoiled = stop();
    /* Most backends allocate for their first wait. If that fails, nothing may be lost. */
    if (error == -ENOMEM && spoiled)
        error = eddy_run(loop);
    CHECK_OK(error);
    return spoiled;
}
