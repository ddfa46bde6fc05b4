/*
 * Shares one source of events among a loop's watches. A mark is one watch's interest in one file,
 * and its news arrives as notices in that watch's inbox. Marks are placed from pool threads while
 * the loop's thread sorts the news, so all of this is under one lock.
 */
#ifndef EDDY_FS_WATCH_MARKS_H
#define EDDY_FS_WATCH_MARKS_H

#include "source.h"

typedef struct mark_table mark_table;
typedef struct watch_mark watch_mark;

/* Everything but `owner` is private to marks.c. */
typedef struct watch_inbox {
    void *owner;
    mark_table *table;
    list_link link, notices;
    size_t count;
    bool has_overflowed;
} watch_inbox;

typedef struct watch_notice {
    list_link link;
    watch_mark *mark;
    unsigned news;
    /* An entry of the marked folder, or "". */
    char name[];
} watch_notice;

mark_table *eddy_marks_new(void);

/* Every inbox must have been closed. */
void eddy_marks_free(mark_table *table);

/* In a forked child: closes the source, and keeps later calls from reaching the parent's. */
void eddy_marks_disown(mark_table *table);

int eddy_marks_fd(const mark_table *table);

/* Sorts a batch of news into the inboxes. `wake` gets the owner of each, under the lock. */
void eddy_marks_sort_news(mark_table *table, void (*wake)(void *owner));

void eddy_inbox_open(watch_inbox *inbox, mark_table *table, void *owner);
void eddy_inbox_close(watch_inbox *inbox);

/* Moves the notices to the empty list `notices`. Returns true if some have been lost. */
bool eddy_inbox_take(watch_inbox *inbox, list_link *notices);

/* Frees a notice that is on no list. */
void eddy_notice_free(watch_inbox *inbox, watch_notice *notice);

/* Returns the subject of the notice's mark, or NULL if that has been dropped since. */
void *eddy_notice_subject(const watch_notice *notice);

enum interest eddy_notice_interest(const watch_notice *notice);

/*
 * Makes `*mark`, which may be NULL, a mark on what is at `path` now. INTEREST_NAMES is for the one
 * entry `name`. Returns 1 if it was on another file before, and else 0. A failure drops the mark.
 */
int eddy_mark_place(watch_inbox *inbox, watch_mark **mark, const char *path, enum interest interest,
                    const char *name, void *subject);

/* Drops `*mark`, if there is one, and makes it NULL. */
void eddy_mark_drop(watch_inbox *inbox, watch_mark **mark);

#endif
