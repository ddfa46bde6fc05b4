#include "tree.h"

#include "base/descriptor.h"
#include "base/stamp.h"
#include "route.h"

#include <eddy/error.h>
#include <eddy/work.h>

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

enum {
    /* About as many system calls as one step makes. */
    STEP_EFFORT = 4096,
    FOLDER_EFFORT = 8,
};

/* Reasons to do more than compare. */
enum {
    /* An event says that it was written, which its times may be too coarse to show. */
    WAS_TOUCHED = 1 << 0,
    /* It may be another file: mark it again, and compare all that is in it. */
    IS_SUSPECT = 1 << 1,
    /* For a time its path led elsewhere, so the program may have read the wrong files under it. */
    WAS_AWAY = 1 << 2,
};

enum node_type {
    ABSENT,
    FOLDER,
    REGULAR,
    OTHER,
};

struct node {
    /* In the tree's table, by parent and name. */
    hash_link link;
    struct node *parent;
    list_link sibling, children;
    /* For a folder: in the tree's `queue`, and in its `polled`. */
    list_link queued, polled;
    watch_mark *mark;
    dev_t device;
    uint64_t stamp;
    ino_t inode;
    /* The last round in which it was reported. */
    uint32_t round;
    uint8_t type;
    /* What it is queued with. */
    unsigned doubts : 3;
    /* Its file system has no events. */
    bool is_deaf : 1;
    /* It has no events, and is so fresh that another write could leave its stamp the same. */
    bool is_unsettled : 1;
    bool has_complained : 1;
    uint16_t name_length;
    char name[];
};

struct watch_tree {
    const tree_plan *plan;
    /* Points to `own_inbox`, unless everything is polled. */
    watch_inbox *inbox, own_inbox;
    watch_route route;
    /* Where the route leads. NULL if nowhere. */
    char *real;
    struct node *root;
    hash_table nodes;
    /* What is left of this round: notices, and then folders to list. */
    list_link notices, queue;
    list_link polled;
    tree_outcome *outcome;
    unsigned effort;
    uint32_t round;
    /* The last failures told of, which aren't told again while they last. */
    int route_error, mark_error, look_error;
    bool is_quiet, is_root_polled;
    /* Something couldn't be looked at, so the next poll compares everything, as this round does. */
    bool has_failed, is_retry;
    /* Notices or reports have been dropped. */
    bool has_gap;
};

/* Paths */

static size_t path_length(const struct node *node, size_t top)
{
    for (; node->parent; node = node->parent)
        top += 1U + node->name_length;
    return top;
}

/* The length of `top` in the path of `node`. Only "/" ends with a slash. */
static size_t top_length(const struct node *node, const char *top)
{
    return node->parent && strcmp(top, "/") == 0 ? 0 : strlen(top);
}

static void write_path(const struct node *node, const char *top, size_t length, char *path)
{
    path[length] = '\0';
    for (; node->parent; node = node->parent) {
        length -= node->name_length;
        memcpy(path + length, node->name, node->name_length);
        path[--length] = '/';
    }
    memcpy(path, top, length);
}

static int path_of(const struct node *node, const char *top, char path[static PATH_MAX])
{
    if (!top)
        return -ENOENT;
    size_t length = path_length(node, top_length(node, top));
    if (length >= PATH_MAX)
        return -ENAMETOOLONG;
    write_path(node, top, length, path);
    return 0;
}

/* Reports */

static tree_report *add_report(watch_tree *tree, size_t length)
{
    tree_report *report = eddy_alloc(sizeof *report + length + 1);
    if (report)
        list_append(&tree->outcome->reports, &report->link);
    else
        tree->has_gap = tree->has_failed = true;
    return report;
}

static void report_change(watch_tree *tree, struct node *node, eddy_change_kind kind)
{
    if (tree->is_quiet)
        return;
    node->round = tree->round;
    size_t top = top_length(node, tree->plan->shown), length = path_length(node, top);
    tree_report *report = add_report(tree, length);
    if (!report)
        return;
    report->kind = kind;
    report->is_folder = node->type == FOLDER;
    report->relative = node->parent ? top + 1 : top;
    write_path(node, tree->plan->shown, length, report->text);
}

/* Tells of the thread's last failure. */
static void report_error(watch_tree *tree, const struct node *node, int error, const char *outlook)
{
    char path[PATH_MAX] = "", text[PATH_MAX + 256];
    while (path_of(node, tree->plan->shown, path) && node->parent)
        node = node->parent;
    snprintf(text, sizeof text, "%s \"%s\": %s", outlook, path, eddy_last_error());
    size_t length = strlen(text);
    tree_report *report = add_report(tree, length);
    if (!report)
        return;
    report->error = error;
    memcpy(report->text, text, length);
}

static void fail_to_mark(watch_tree *tree, const struct node *node, int error)
{
    if (error != tree->mark_error)
        report_error(tree, node, error, "falling back on polling at");
    tree->mark_error = error;
}

/* No event tells when a folder on the way can be passed through again. */
static void check_route(watch_tree *tree)
{
    struct stat status;
    if (tree->real && lstat(tree->real, &status) < 0 && is_denied(-errno)) {
        tree->route_error = -errno;
        tree->route.needs_polling = true;
    }
}

/* `node` is the folder in which something couldn't be looked at. */
static void fail_to_look(watch_tree *tree, struct node *node, int error)
{
    if (is_denied(error))
        check_route(tree);
    bool is_lasting = is_denied(error) || error == -ENAMETOOLONG;
    if (is_lasting ? !node->has_complained : error != tree->look_error) {
        eddy_fail_system(-error, "can't read it");
        report_error(tree, node, error, "can't watch");
    }
    if (is_lasting) {
        node->has_complained = true;
    } else {
        tree->look_error = error;
        tree->has_failed = true;
    }
}

/* Nodes */

static struct node *new_node(struct node *parent, const char *name, size_t length)
{
    struct node *node = eddy_alloc(sizeof *node + length + 1);
    if (!node)
        return NULL;
    node->parent = parent;
    node->name_length = (uint16_t)length;
    memcpy(node->name, name, length);
    list_init(&node->children);
    list_init(&node->queued);
    list_init(&node->polled);
    return node;
}

/* Returns the entry `name` of `folder`, which is made as ABSENT if it isn't known. */
static struct node *get_child(watch_tree *tree, struct node *folder, const char *name)
{
    size_t length = strlen(name);
    uint64_t hash = hash_bytes((uintptr_t)hash_number((uintptr_t)folder), name, length);
    HASH_FOR_EACH (link, &tree->nodes, hash) {
        struct node *node = OWNER_OF(link, struct node, link);
        if (node->parent == folder && strcmp(node->name, name) == 0)
            return node;
    }
    struct node *node = new_node(folder, name, length);
    if (!node || hash_add(&tree->nodes, &node->link, hash)) {
        eddy_free(node);
        fail_to_look(tree, folder, -ENOMEM);
        return NULL;
    }
    list_append(&folder->children, &node->sibling);
    return node;
}

static void remove_node(watch_tree *tree, struct node *node);

static void remove_nodes(watch_tree *tree, list_link *siblings)
{
    while (!list_is_empty(siblings))
        remove_node(tree, OWNER_OF(list_shift(siblings), struct node, sibling));
}

static void make_absent(watch_tree *tree, struct node *node)
{
    remove_nodes(tree, &node->children);
    if (node->type != ABSENT)
        report_change(tree, node, EDDY_CHANGE_REMOVED);
    eddy_mark_drop(tree->inbox, &node->mark);
    list_remove(&node->queued);
    list_remove(&node->polled);
    node->type = ABSENT;
    node->doubts = 0;
    node->is_unsettled = node->has_complained = false;
}

static void remove_node(watch_tree *tree, struct node *node)
{
    make_absent(tree, node);
    if (!node->parent)
        return;
    list_remove(&node->sibling);
    hash_remove(&tree->nodes, &node->link);
    eddy_free(node);
}

static void enqueue(watch_tree *tree, struct node *folder, unsigned doubts)
{
    if (folder->parent && !tree->plan->is_recursive)
        return;
    folder->doubts |= doubts & (IS_SUSPECT | WAS_AWAY);
    if (list_is_empty(&folder->queued))
        list_append(&tree->queue, &folder->queued);
}

static void start_polling(watch_tree *tree, struct node *folder)
{
    if (!folder)
        tree->is_root_polled = true;
    else if (list_is_empty(&folder->polled))
        list_append(&tree->polled, &folder->polled);
}

static bool is_ignored(const watch_tree *tree, const char *name)
{
    for (const char *pattern = tree->plan->ignored; *pattern; pattern += strlen(pattern) + 1)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

/* Comparing one entry */

static enum node_type type_of(const struct stat *status)
{
    return S_ISDIR(status->st_mode) ? FOLDER : S_ISREG(status->st_mode) ? REGULAR : OTHER;
}

/* Returns true if the mark was on another file. On a failure, `fallback` is polled. */
static bool place_mark(watch_tree *tree, struct node *node, const char *path, struct node *fallback)
{
    if (!tree->inbox || node->is_deaf) {
        eddy_mark_drop(tree->inbox, &node->mark);
        start_polling(tree, fallback);
        return false;
    }
    enum interest interest = node->type == FOLDER ? INTEREST_ENTRIES : INTEREST_FILE;
    int result = eddy_mark_place(tree->inbox, &node->mark, path, interest, NULL, node);
    if (result >= 0)
        return result;
    /* The folder above will tell when the mode changes. */
    if (!(is_denied(result) && node->type == FOLDER && eddy_source_names_entries()))
        start_polling(tree, fallback);
    if (!is_gone(result) && !is_denied(result))
        fail_to_mark(tree, node, result);
    return false;
}

/* A watched file has a mark even with inotify, for writes through its other names and mounts. */
static bool needs_own_mark(const struct node *node)
{
    return node->type == REGULAR && (!node->parent || !eddy_source_names_entries());
}

static bool has_events(const struct node *node)
{
    return node->mark || (node->parent && node->parent->mark && eddy_source_names_entries());
}

static void note_device(watch_tree *tree, struct node *node, dev_t device)
{
    char path[PATH_MAX];
    node->device = device;
    if (node->parent && node->parent->device == device)
        node->is_deaf = node->parent->is_deaf;
    else if (tree->inbox && node->type != OTHER && !path_of(node, tree->real, path))
        node->is_deaf = eddy_source_is_deaf_to(path);
}

static void compare(watch_tree *tree, struct node *node, const struct stat *status, unsigned doubts)
{
    if ((node->type == FOLDER) != S_ISDIR(status->st_mode))
        make_absent(tree, node);
    bool is_new = node->type == ABSENT;
    uint64_t stamp = stamp_of(status);
    bool has_changed = stamp != node->stamp;
    node->type = (uint8_t)type_of(status);
    if (is_new || node->inode != status->st_ino || node->device != status->st_dev) {
        note_device(tree, node, status->st_dev);
        doubts |= IS_SUSPECT;
    }
    node->inode = status->st_ino;
    node->stamp = stamp;

    if (node->type == FOLDER) {
        if (has_changed || doubts & IS_SUSPECT)
            enqueue(tree, node, doubts | IS_SUSPECT);
    } else {
        char path[PATH_MAX];
        if (!needs_own_mark(node))
            eddy_mark_drop(tree->inbox, &node->mark);
        else if ((!node->mark || doubts & IS_SUSPECT) && !path_of(node, tree->real, path))
            has_changed |= place_mark(tree, node, path, node->parent);
        has_changed |= doubts & (WAS_TOUCHED | WAS_AWAY) || node->is_unsettled;
        node->is_unsettled = !has_events(node) && is_fresh_at(status, file_clock());
    }
    if (is_new || has_changed)
        report_change(tree, node, is_new ? EDDY_CHANGE_CREATED : EDDY_CHANGE_MODIFIED);
}

/* Compares `node`, which is at `path` from `folder_fd`, with the disk. It may free the node. */
static void look_at(watch_tree *tree, struct node *node, int folder_fd, const char *path,
                    unsigned doubts)
{
    struct stat status;
    tree->effort++;
    if (fstatat(folder_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        compare(tree, node, &status, doubts);
        return;
    }
    int error = -errno;
    if (!is_gone(error))
        fail_to_look(tree, node->parent ? node->parent : node, error);
    if (is_gone(error) || node->type == ABSENT)
        remove_node(tree, node);
}

static void look(watch_tree *tree, struct node *node, unsigned doubts)
{
    char path[PATH_MAX];
    int error = path_of(node, tree->real, path);
    if (!error) {
        look_at(tree, node, AT_FDCWD, path, doubts);
        return;
    }
    /* An entry whose path is too long can still be reached from its folder. */
    if (error == -ENAMETOOLONG)
        enqueue(tree, node->parent, 0);
    if (error == -ENOENT || node->type == ABSENT)
        remove_node(tree, node);
}

/* Comparing a folder */

static DIR *open_folder(const char *path)
{
    int fd = fd_off_stdio(open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (fd >= 0 && !listing) {
        int error = errno;
        close(fd);
        errno = error;
    }
    return listing;
}

static int compare_entries(watch_tree *tree, struct node *folder, DIR *listing, unsigned doubts)
{
    list_link unseen;
    list_move(&unseen, &folder->children);
    int error = 0;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry || eddy_job_is_cancelled()) {
            error = entry ? -ECANCELED : -errno;
            break;
        }
        struct node *node =
            is_ignored(tree, entry->d_name) ? NULL : get_child(tree, folder, entry->d_name);
        if (!node)
            continue;
        list_remove(&node->sibling);
        list_append(&folder->children, &node->sibling);
        /* What has a mark of its own tells of its own changes. */
        if (doubts || !node->mark || node->inode != entry->d_ino)
            look_at(tree, node, dirfd(listing), node->name, doubts);
    }
    if (!error)
        remove_nodes(tree, &unseen);
    while (!list_is_empty(&unseen))
        list_append(&folder->children, list_shift(&unseen));
    return error;
}

static void list_folder(watch_tree *tree, struct node *folder)
{
    unsigned doubts = folder->doubts;
    folder->doubts = 0;
    tree->effort += FOLDER_EFFORT;
    /* On kqueue, only a folder's own mark tells of its mode. */
    bool was_unheard = tree->inbox && !has_events(folder) && !eddy_source_names_entries();
    list_remove(&folder->polled);

    char path[PATH_MAX];
    int error = path_of(folder, tree->real, path);
    /* Opening takes any wait for the disk, which must not happen under the marks' lock. */
    DIR *listing = error ? NULL : open_folder(path);
    if (!error) {
        error = listing ? 0 : -errno;
        /* The mark comes before the entries are read, so each is either seen or told of. */
        if ((doubts || !folder->mark) && place_mark(tree, folder, path, folder))
            doubts |= IS_SUSPECT | WAS_AWAY;
    }
    if (listing) {
        error = compare_entries(tree, folder, listing, doubts);
        closedir(listing);
    }
    if (is_gone(error)) {
        remove_node(tree, folder);
        return;
    }
    if (error)
        fail_to_look(tree, folder, error);
    if (was_unheard && error != -ENAMETOOLONG)
        look(tree, folder, 0);
}

/* Rounds */

static void follow_route(watch_tree *tree, unsigned doubts)
{
    char real[PATH_MAX];
    uint64_t links = tree->route.link_stamps;
    int length = eddy_route_follow(&tree->route, tree->inbox, tree->plan->absolute, real);
    if (links != tree->route.link_stamps)
        doubts |= IS_SUSPECT | WAS_AWAY;
    if (tree->route.mark_error)
        fail_to_mark(tree, tree->root, tree->route.mark_error);
    int error = length < 0 && length != -ENOENT ? length : 0;
    if (error && error != tree->route_error) {
        eddy_fail_system(-error, "can't reach it");
        report_error(tree, tree->root, error, "can't watch");
    }
    /* While it was out of reach, notices may have come to nothing. */
    if (tree->route_error)
        doubts |= IS_SUSPECT | WAS_AWAY;
    tree->route_error = error;
    if (error && !is_gone(error)) {
        tree->has_failed |= !is_denied(error) && error != -ENAMETOOLONG;
        return;
    }
    if (length < 0 || !tree->real || strcmp(real, tree->real) != 0) {
        char *copy = length < 0 ? NULL : eddy_alloc((size_t)length + 1);
        if (length >= 0 && !copy) {
            fail_to_look(tree, tree->root, -ENOMEM);
            return;
        }
        eddy_free(tree->real);
        tree->real = copy ? memcpy(copy, real, (size_t)length) : NULL;
        doubts |= IS_SUSPECT;
    }
    tree->is_root_polled = false;
    look(tree, tree->root, doubts);
}

/* It has come and gone before it could be looked at. */
static void report_visit(watch_tree *tree, struct node *node, bool is_folder)
{
    node->type = is_folder ? FOLDER : OTHER;
    report_change(tree, node, EDDY_CHANGE_CREATED);
    remove_node(tree, node);
}

static bool is_missing(const watch_tree *tree, const struct node *node)
{
    char path[PATH_MAX];
    struct stat status;
    return !path_of(node, tree->real, path) && lstat(path, &status) < 0 && is_gone(-errno);
}

static void follow_notice(watch_tree *tree, const watch_notice *notice)
{
    struct node *node = eddy_notice_subject(notice);
    unsigned news = notice->news;
    if (node && *notice->name)
        node = node->type != FOLDER || is_ignored(tree, notice->name)
                   ? NULL
                   : get_child(tree, node, notice->name);
    /* Whatever was reported in this round was looked at after all of the round's events. */
    if (!node || (node->round == tree->round && node->type != ABSENT && node->type != FOLDER))
        return;
    if (node->type == ABSENT && news & NEWS_APPEARED && is_missing(tree, node)) {
        report_visit(tree, node, news & NEWS_FOLDER);
        return;
    }
    if (node->type == FOLDER && news & NEWS_CONTENTS)
        enqueue(tree, node, 0);
    unsigned doubts = news ? WAS_TOUCHED : 0;
    if (news & NEWS_PLACE)
        doubts |= *notice->name ? IS_SUSPECT : IS_SUSPECT | WAS_AWAY;
    look(tree, node, doubts);
}

static watch_notice *notice_at(list_link *link)
{
    return OWNER_OF(link, watch_notice, link);
}

static void drop_notices(watch_tree *tree)
{
    while (!list_is_empty(&tree->notices))
        eddy_notice_free(tree->inbox, notice_at(list_shift(&tree->notices)));
}

static void begin_round(watch_tree *tree, bool is_poll)
{
    bool needs_route = !tree->round++ || is_poll;
    tree->is_retry = is_poll && tree->has_failed;
    if (tree->inbox && eddy_inbox_take(tree->inbox, &tree->notices)) {
        tree->has_gap = tree->is_retry = true;
        drop_notices(tree);
    }
    if (tree->is_retry)
        tree->has_failed = false;
    unsigned doubts = tree->is_retry ? IS_SUSPECT : 0;
    LIST_FOR_EACH (link, &tree->notices) {
        enum interest interest = eddy_notice_interest(notice_at(link));
        if (interest == INTEREST_PLACE || interest == INTEREST_NAMES) {
            needs_route = true;
            doubts |= notice_at(link)->news & NEWS_PLACE ? IS_SUSPECT | WAS_AWAY : 0U;
        }
    }
    if (needs_route || doubts)
        follow_route(tree, doubts);
    if (!is_poll)
        return;
    LIST_FOR_EACH (link, &tree->polled) {
        enqueue(tree, OWNER_OF(link, struct node, polled), 0);
    }
}

static void end_round(watch_tree *tree, tree_outcome *outcome)
{
    tree->is_quiet = false;
    /* After a failure, looking again is only of use once everything can be seen. */
    outcome->has_gap = tree->is_retry && (tree->has_gap || !tree->has_failed);
    if (outcome->has_gap)
        tree->has_gap = false;
    outcome->wants_poll = tree->has_failed || tree->route.needs_polling || tree->is_root_polled ||
                          !list_is_empty(&tree->polled);
    outcome->is_folder = tree->root->type == FOLDER;
    if (!tree->has_failed)
        tree->look_error = 0;
    if (!outcome->wants_poll)
        tree->mark_error = 0;
}

static bool is_in_round(const watch_tree *tree)
{
    return !list_is_empty(&tree->notices) || !list_is_empty(&tree->queue);
}

void eddy_tree_step(watch_tree *tree, bool is_poll, tree_outcome *outcome)
{
    *outcome = (tree_outcome){0};
    list_init(&outcome->reports);
    tree->outcome = outcome;
    tree->effort = 0;
    if (!is_in_round(tree))
        begin_round(tree, is_poll);
    while (!list_is_empty(&tree->notices) && tree->effort < STEP_EFFORT) {
        watch_notice *notice = notice_at(list_shift(&tree->notices));
        follow_notice(tree, notice);
        eddy_notice_free(tree->inbox, notice);
    }
    while (!list_is_empty(&tree->queue) && tree->effort < STEP_EFFORT)
        list_folder(tree, OWNER_OF(list_shift(&tree->queue), struct node, queued));
    outcome->is_unfinished = is_in_round(tree);
    if (!outcome->is_unfinished)
        end_round(tree, outcome);
}

watch_tree *eddy_tree_new(const tree_plan *plan, mark_table *table, void *owner, bool is_quiet)
{
    watch_tree *tree = eddy_alloc(sizeof *tree);
    if (!tree || !(tree->root = new_node(NULL, "", 0))) {
        eddy_free(tree);
        return NULL;
    }
    tree->plan = plan;
    tree->is_quiet = is_quiet;
    list_init(&tree->notices);
    list_init(&tree->queue);
    list_init(&tree->polled);
    if (table) {
        tree->inbox = &tree->own_inbox;
        eddy_inbox_open(tree->inbox, table, owner);
    }
    return tree;
}

void eddy_tree_free(watch_tree *tree)
{
    if (!tree)
        return;
    tree->is_quiet = true;
    make_absent(tree, tree->root);
    eddy_route_clear(&tree->route, tree->inbox);
    drop_notices(tree);
    if (tree->inbox)
        eddy_inbox_close(tree->inbox);
    eddy_free(tree->root);
    eddy_free(tree->real);
    eddy_free(tree);
}
