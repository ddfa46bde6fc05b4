/* Random file operations, while the watches are at work. Each mirror must converge on the disk. */
#include "rig.h"
#include "support/seeds.h"

#include <fcntl.h>
#include <stdlib.h>

static uint64_t seed;

/* Few names, so that operations collide. "way" is a link, or whatever has been put in its place. */
static const char *random_path(void)
{
    static const char *const tops[] = {"top", "top", "top", "top", "top", "out", "out", "way"};
    char path[64];
    int length = snprintf(path, sizeof path, "%s", tops[random_below(&seed, 8)]);
    for (uint32_t depth = (random_below(&seed, 28) + 8) / 9; depth--;)
        length += snprintf(path + length, 3, "/%c", 'a' + (int)random_below(&seed, 3));
    return text_of("%s", path);
}

/* Every write has the same size, so that only times or events can show it. */
static void write_to(const char *path, int flags)
{
    int fd = open(path, O_WRONLY | O_CREAT | flags, 0644);
    if (fd < 0)
        return;
    write_text(fd, text_of("%08x", random_below(&seed, UINT32_MAX)));
    close(fd);
}

/* Returns false if the operation didn't apply, which is fine. */
static bool operate(void)
{
    const char *path = random_path();
    switch (random_below(&seed, 16)) {
    case 0:
    case 1:
    case 2:
    case 3:
        mkdir("top", 0755);
        mkdir("out", 0755);
        return mkdir(path, 0755) == 0;
    case 4:
    case 5:
        write_to(path, 0);
        return true;
    case 6:
        write_to(path, random_below(&seed, 2) ? O_APPEND : O_TRUNC);
        return true;
    case 7:
        write_to("saving", O_TRUNC);
        return rename("saving", path) == 0;
    case 8:
    case 9:
    case 10:
        return rename(path, random_path()) == 0;
    case 11:
        remove_tree(path);
        return true;
    case 12:
        return chmod(path, random_below(&seed, 2) ? 0700 : 0755) == 0;
    case 13:
        unlink("swapping");
        return symlink(path, "swapping") == 0 && rename("swapping", "way") == 0;
    case 14:
        return symlink(random_below(&seed, 2) ? "a" : "../b", path) == 0;
    default:
        if (rename(path, "away") < 0)
            return false;
        write_to("away/a", 0);
        return rename("away", path) == 0;
    }
}

static void run_model(eddy_loop *loop, uint64_t start, int rounds)
{
    seed = start;
    struct mirror *mirrors[] = {
        watch_tree(loop, "top"),     watch_tree(loop, "way"),   watch_path(loop, "top/a"),
        watch_path(loop, "top/b/c"), watch_path(loop, "way/a"),
    };
    size_t count = sizeof mirrors / sizeof(struct mirror *);
    for (int round = 0; round < rounds; round++) {
        /* A tick that doesn't wait leaves jobs running beside the next operations. */
        for (uint32_t left = 1 + random_below(&seed, 30); left--;)
            if (operate() && random_below(&seed, 2))
                tick_now(loop);
        for (size_t i = 0; i < count; i++)
            CHECK_MIRROR(mirrors[i]);
    }
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(mirrors[i]->gaps, 0);
        CHECK(!mirrors[i]->errors || mirrors[i]->error == -ELOOP);
    }
    CHECK_GE(mirrors[0]->changes, rounds);
}

SCENARIO(model, mirrors_converge)
{
    /* One run, which EDDY_TEST_RUNS makes longer. */
    run_model(loop, first_seed(), (int)(60 + end_seed(0) - first_seed()));
}
