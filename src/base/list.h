/* Intrusive circular lists. A list's head is a link too, and a link on no list points to itself. */
#ifndef EDDY_BASE_LIST_H
#define EDDY_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct list_link {
    struct list_link *previous, *next;
} list_link;

#define OWNER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Walks the links of a list. The body must not remove `link`. */
#define LIST_FOR_EACH(link, head)                                                                  \
    for (list_link * (link) = (head)->next; (link) != (head); (link) = (link)->next)

static inline void list_init(list_link *link)
{
    link->previous = link->next = link;
}

static inline bool list_is_empty(const list_link *head)
{
    return head->next == head;
}

static inline void list_append(list_link *head, list_link *link)
{
    *link = (list_link){head->previous, head};
    head->previous->next = link;
    head->previous = link;
}

static inline void list_remove(list_link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Takes the first link off a list that isn't empty. */
static inline list_link *list_shift(list_link *head)
{
    list_link *first = head->next;
    head->next = first->next;
    head->next->previous = head;
    list_init(first);
    return first;
}

/* Makes `to` the head of the links of `from`, which is left empty. */
static inline void list_move(list_link *to, list_link *from)
{
    list_append(from, to);
    list_remove(from);
}

#endif
