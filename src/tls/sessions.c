#include "sessions.h"

#include <eddy/memory.h>

#include <string.h>
#include <time.h>

/* The end of a session. */

enum {
    DAY = 24 * 60 * 60
};

/* A day after the full handshake, or when the first certificate in the peer's chain expires. */
static time_t end_of_trust(const SSL *ssl)
{
    int left = DAY;
    STACK_OF(X509) *chain = SSL_get0_verified_chain(ssl);
    for (int i = 0; i < sk_X509_num(chain); i++) {
        int days, seconds;
        if (!ASN1_TIME_diff(&days, &seconds, NULL, X509_get0_notAfter(sk_X509_value(chain, i))) ||
            days < 0)
            left = 0;
        else if (!days && seconds < left)
            left = seconds;
    }
    return time(NULL) + left;
}

static time_t start_of(const SSL_SESSION *session)
{
#if OPENSSL_VERSION_PREREQ(3, 3)
    return SSL_SESSION_get_time_ex(session);
#else
    return SSL_SESSION_get_time(session);
#endif
}

/* Returns 0 if there is no mark. */
static time_t marked_end(SSL_SESSION *session)
{
    time_t end = 0;
    void *mark;
    size_t size;
    if (SSL_SESSION_get0_ticket_appdata(session, &mark, &size) && size == sizeof end)
        memcpy(&end, mark, size);
    return end;
}

bool eddy_tls_session_mark_end(const SSL *ssl, SSL_SESSION *session)
{
    /* A resumed handshake has seen no chain, and other threads may be using its session. */
    if (SSL_session_reused(ssl) || marked_end(session))
        return true;
    time_t end = end_of_trust(ssl);
    return SSL_SESSION_set1_ticket_appdata(session, &end, sizeof end);
}

bool eddy_tls_session_has_ended(SSL_SESSION *session)
{
    time_t end = marked_end(session);
    return end && time(NULL) >= end;
}

void eddy_tls_session_time_out_at_end(const SSL *ssl, SSL_SESSION *session)
{
    time_t end = marked_end(session);
    time_t life = (end ? end : end_of_trust(ssl)) - start_of(session);
    if (life < SSL_SESSION_get_timeout(session))
        SSL_SESSION_set_timeout(session, life < 0 ? 0 : (long)life);
}

/* A client's sessions. */

/* Searching a list of this length takes a hundredth of the time of a handshake. */
enum {
    MOST_SESSIONS = 256,
    MOST_FOR_ONE_KEY = 64,
};

struct entry {
    list_link link;
    SSL_SESSION *session;
    char key[];
};

static struct entry *entry_at(list_link *link)
{
    return OWNER_OF(link, struct entry, link);
}

static void drop(struct session_cache *cache, struct entry *entry)
{
    list_remove(&entry->link);
    cache->count--;
    SSL_SESSION_free(entry->session);
    eddy_free(entry);
}

static bool is_single_use(const SSL_SESSION *session)
{
    return SSL_SESSION_get_protocol_version(session) >= TLS1_3_VERSION;
}

/* Leaves only the newest `count` of those with this key. */
static void keep_newest(struct session_cache *cache, const char *key, size_t count)
{
    for (list_link *link = cache->entries.previous, *older; link != &cache->entries; link = older) {
        older = link->previous;
        if (key && strcmp(entry_at(link)->key, key) != 0)
            continue;
        if (count)
            count--;
        else
            drop(cache, entry_at(link));
    }
}

void eddy_tls_sessions_forget(struct session_cache *cache, const char *key)
{
    keep_newest(cache, key, 0);
}

void eddy_tls_sessions_add(struct session_cache *cache, const char *key, const SSL_SESSION *session)
{
    size_t size = strlen(key) + 1;
    struct entry *entry = eddy_alloc(sizeof *entry + size);
    /* OpenSSL spoils a connection's own session if that is freed without a shutdown. */
    if (!entry || !(entry->session = SSL_SESSION_dup(session))) {
        eddy_free(entry);
        return;
    }
    memcpy(entry->key, key, size);
    list_append(&cache->entries, &entry->link);
    cache->count++;
    keep_newest(cache, key, is_single_use(session) ? MOST_FOR_ONE_KEY : 1);
    if (cache->count > MOST_SESSIONS)
        drop(cache, entry_at(cache->entries.next));
}

SSL_SESSION *eddy_tls_sessions_take(struct session_cache *cache, const char *key)
{
    list_link *link = cache->entries.previous;
    while (link != &cache->entries && strcmp(entry_at(link)->key, key) != 0)
        link = link->previous;
    if (link == &cache->entries)
        return NULL;
    SSL_SESSION *session = entry_at(link)->session;
    if (time(NULL) - start_of(session) > SSL_SESSION_get_timeout(session) ||
        eddy_tls_session_has_ended(session)) {
        eddy_tls_sessions_forget(cache, key);
        return NULL;
    }
    if (!is_single_use(session))
        return SSL_SESSION_dup(session);
    entry_at(link)->session = NULL;
    drop(cache, entry_at(link));
    return session;
}
