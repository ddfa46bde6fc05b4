/*
 * What is known of the files at a watched path, and the work of keeping that up to date. A tree
 * knows nothing of a loop, waits for the disk, and belongs to one thread at a time.
 *
 * Events only say where to look. Every report comes from comparing the disk with the tree, which
 * is why inotify, kqueue and polling give the same ones.
 */
#ifndef EDDY_FS_WATCH_TREE_H
#define EDDY_FS_WATCH_TREE_H

#include "marks.h"

#include <eddy/watch.h>

typedef struct watch_tree watch_tree;

/* It and its strings must outlast the tree. */
typedef struct tree_plan {
    /* The path as the program knows it, and from the root. */
    const char *shown, *absolute;
    /* Patterns, one after the other, up to an empty one. */
    const char *ignored;
    bool is_recursive;
} tree_plan;

/* A change, or if `error` isn't 0 a failure, with its message in `text`. */
typedef struct tree_report {
    list_link link;
    int error;
    eddy_change_kind kind;
    bool is_folder;
    /* Where in `text` the part below the watched path begins. */
    size_t relative;
    char text[];
} tree_report;

/* What a step has found. Whoever reads it frees the reports. */
typedef struct tree_outcome {
    list_link reports;
    /* The round needs further steps. */
    bool is_unfinished;
    /* The round has ended, and changes before it may have been lost. */
    bool has_gap;
    /* Something has no events or has failed, so a round with `is_poll` should follow some time. */
    bool wants_poll;
    bool is_folder;
} tree_outcome;

/* With no `table`, everything is polled. If `is_quiet`, the first round reports no changes. */
watch_tree *eddy_tree_new(const tree_plan *plan, mark_table *table, void *owner, bool is_quiet);

void eddy_tree_free(watch_tree *tree);

/*
 * Does a few milliseconds' work, or lists one folder. Unless the last step was unfinished, it
 * begins a round, which deals with the notices so far and, if `is_poll`, with all that is polled.
 */
void eddy_tree_step(watch_tree *tree, bool is_poll, tree_outcome *outcome);

#endif
