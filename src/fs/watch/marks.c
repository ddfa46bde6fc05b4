#include "marks.h"

#include <eddy/error.h>

#include <pthread.h>

/* More than this, and comparing the whole tree is hardly slower than following the notices. */
enum {
    MOST_NOTICES = 65536
};

/* The name of the topic for INTEREST_PLACE, which no entry can have. */
static const char place_name[] = "/";

/*
 * The marks that want the same news. A file's main topic has the name "", and lasts as long as any
 * of its narrower ones, so that news of one entry costs the same however many others are watched.
 */
struct topic {
    hash_link link;
    source_id id;
    struct topic *main;
    /* A ring of the main topic and the narrower ones. */
    list_link family;
    list_link marks;
    char name[];
};

struct watch_mark {
    list_link link;
    /* NULL once it is dropped. It is then freed with its last notice. */
    struct topic *topic;
    watch_inbox *inbox;
    void *subject;
    unsigned notices;
    enum interest interest;
};

struct mark_table {
    pthread_mutex_t lock;
    event_source source;
    hash_table topics;
    list_link inboxes;
    void (*wake)(void *owner);
    bool is_disowned;
};

mark_table *eddy_marks_new(void)
{
    mark_table *table = eddy_alloc(sizeof *table);
    if (!table)
        return NULL;
    int error = pthread_mutex_init(&table->lock, NULL);
    if (error) {
        eddy_fail_system(error, "pthread_mutex_init");
    } else if ((error = eddy_source_open(&table->source))) {
        pthread_mutex_destroy(&table->lock);
    }
    if (error) {
        eddy_free(table);
        return NULL;
    }
    list_init(&table->inboxes);
    return table;
}

void eddy_marks_free(mark_table *table)
{
    if (!table)
        return;
    if (!table->is_disowned)
        eddy_source_close(&table->source, false);
    pthread_mutex_destroy(&table->lock);
    eddy_free(table);
}

void eddy_marks_disown(mark_table *table)
{
    table->is_disowned = true;
    eddy_source_close(&table->source, true);
}

int eddy_marks_fd(const mark_table *table)
{
    return table->source.fd;
}

static uint64_t hash_of(const mark_table *table, source_id id, const char *name)
{
    return hash_bytes((uintptr_t)table + (uintptr_t)hash_number(id), name, strlen(name));
}

static struct topic *find_topic(const mark_table *table, source_id id, const char *name)
{
    HASH_FOR_EACH (link, &table->topics, hash_of(table, id, name)) {
        struct topic *topic = OWNER_OF(link, struct topic, link);
        if (topic->id == id && strcmp(topic->name, name) == 0)
            return topic;
    }
    return NULL;
}

static struct topic *get_topic(mark_table *table, source_id id, const char *name,
                               struct topic *main)
{
    struct topic *topic = find_topic(table, id, name);
    if (topic)
        return topic;
    size_t size = strlen(name) + 1;
    topic = eddy_alloc(sizeof *topic + size);
    if (!topic || hash_add(&table->topics, &topic->link, hash_of(table, id, name))) {
        eddy_free(topic);
        return NULL;
    }
    topic->id = id;
    topic->main = main;
    memcpy(topic->name, name, size);
    list_init(&topic->marks);
    list_init(&topic->family);
    if (main)
        list_append(&main->family, &topic->family);
    return topic;
}

static void free_if_unused(mark_table *table, struct topic *topic)
{
    struct topic *main = topic->main;
    if (!list_is_empty(&topic->marks) || (!main && !list_is_empty(&topic->family)))
        return;
    if (!main)
        eddy_source_remove(&table->source, topic->id, table->is_disowned);
    hash_remove(&table->topics, &topic->link);
    list_remove(&topic->family);
    eddy_free(topic);
    if (main)
        free_if_unused(table, main);
}

static void drop(mark_table *table, watch_mark *mark)
{
    if (!mark)
        return;
    list_remove(&mark->link);
    free_if_unused(table, mark->topic);
    mark->topic = NULL;
    mark->subject = NULL;
    if (!mark->notices)
        eddy_free(mark);
}

static int subscribe(mark_table *table, const char *path, enum interest interest, const char *name,
                     struct topic **topic)
{
    source_id id = 0;
    int error = eddy_source_add(&table->source, path, interest, &id);
    if (error)
        return error;
    struct topic *main = get_topic(table, id, "", NULL);
    if (!main) {
        eddy_source_remove(&table->source, id, false);
        return -ENOMEM;
    }
    name = interest == INTEREST_PLACE ? place_name : name;
    *topic = name ? get_topic(table, id, name, main) : main;
    if (*topic)
        return 0;
    free_if_unused(table, main);
    return -ENOMEM;
}

int eddy_mark_place(watch_inbox *inbox, watch_mark **mark, const char *path, enum interest interest,
                    const char *name, void *subject)
{
    mark_table *table = inbox->table;
    watch_mark *old = *mark;
    struct topic *topic = NULL;
    /* Held across the system call, or news could come for an id that isn't in the table yet. */
    pthread_mutex_lock(&table->lock);
    int result = subscribe(table, path, interest, name, &topic);
    if (result || !old || old->topic != topic) {
        *mark = result ? NULL : eddy_alloc(sizeof **mark);
        if (*mark) {
            **mark = (watch_mark){
                .topic = topic, .inbox = inbox, .subject = subject, .interest = interest};
            list_append(&topic->marks, &(*mark)->link);
            result = old != NULL;
        } else if (!result) {
            free_if_unused(table, topic);
            result = -ENOMEM;
        }
        drop(table, old);
    }
    pthread_mutex_unlock(&table->lock);
    return result;
}

void eddy_mark_drop(watch_inbox *inbox, watch_mark **mark)
{
    if (!*mark)
        return;
    pthread_mutex_lock(&inbox->table->lock);
    drop(inbox->table, *mark);
    pthread_mutex_unlock(&inbox->table->lock);
    *mark = NULL;
}

static void post(watch_mark *mark, const char *name, unsigned news)
{
    watch_inbox *inbox = mark->inbox;
    if (inbox->has_overflowed)
        return;
    size_t size = strlen(name) + 1;
    watch_notice *notice = inbox->count < MOST_NOTICES ? eddy_alloc(sizeof *notice + size) : NULL;
    if (notice) {
        notice->mark = mark;
        notice->news = news;
        memcpy(notice->name, name, size);
        list_append(&inbox->notices, &notice->link);
        inbox->count++;
        mark->notices++;
    } else {
        inbox->has_overflowed = true;
    }
    inbox->table->wake(inbox->owner);
}

static void post_to_topic(const struct topic *topic, const char *name, unsigned news)
{
    if (!topic)
        return;
    LIST_FOR_EACH (link, &topic->marks) {
        post(OWNER_OF(link, watch_mark, link), name, news);
    }
}

static void sort(void *arg, source_id id, const char *name, unsigned news)
{
    mark_table *table = arg;
    if (news & NEWS_LOST) {
        LIST_FOR_EACH (link, &table->inboxes) {
            watch_inbox *inbox = OWNER_OF(link, watch_inbox, link);
            inbox->has_overflowed = true;
            table->wake(inbox->owner);
        }
        return;
    }
    struct topic *main = find_topic(table, id, "");
    post_to_topic(main, name, news);
    if (!main || list_is_empty(&main->family))
        return;
    if (*name) {
        post_to_topic(find_topic(table, id, name), name, news);
        return;
    }
    LIST_FOR_EACH (link, &main->family) {
        struct topic *topic = OWNER_OF(link, struct topic, family);
        if (news & NEWS_PLACE || strcmp(topic->name, place_name) != 0)
            post_to_topic(topic, name, news);
    }
}

void eddy_marks_sort_news(mark_table *table, void (*wake)(void *owner))
{
    pthread_mutex_lock(&table->lock);
    table->wake = wake;
    eddy_source_read(&table->source, sort, table);
    pthread_mutex_unlock(&table->lock);
}

void eddy_inbox_open(watch_inbox *inbox, mark_table *table, void *owner)
{
    *inbox = (watch_inbox){.owner = owner, .table = table};
    list_init(&inbox->notices);
    pthread_mutex_lock(&table->lock);
    list_append(&table->inboxes, &inbox->link);
    pthread_mutex_unlock(&table->lock);
}

void eddy_inbox_close(watch_inbox *inbox)
{
    list_link notices;
    eddy_inbox_take(inbox, &notices);
    while (!list_is_empty(&notices))
        eddy_notice_free(inbox, OWNER_OF(list_shift(&notices), watch_notice, link));
    pthread_mutex_lock(&inbox->table->lock);
    list_remove(&inbox->link);
    pthread_mutex_unlock(&inbox->table->lock);
}

bool eddy_inbox_take(watch_inbox *inbox, list_link *notices)
{
    pthread_mutex_lock(&inbox->table->lock);
    list_move(notices, &inbox->notices);
    bool has_overflowed = inbox->has_overflowed;
    inbox->has_overflowed = false;
    inbox->count = 0;
    pthread_mutex_unlock(&inbox->table->lock);
    return has_overflowed;
}

void eddy_notice_free(watch_inbox *inbox, watch_notice *notice)
{
    pthread_mutex_lock(&inbox->table->lock);
    bool was_last = !--notice->mark->notices && !notice->mark->topic;
    pthread_mutex_unlock(&inbox->table->lock);
    if (was_last)
        eddy_free(notice->mark);
    eddy_free(notice);
}

void *eddy_notice_subject(const watch_notice *notice)
{
    return notice->mark->subject;
}

enum interest eddy_notice_interest(const watch_notice *notice)
{
    return notice->mark->interest;
}
