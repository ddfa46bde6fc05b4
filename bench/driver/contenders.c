#include "contenders.h"

#include "helper.h"
#include "words.h"

#include <eddy/backend.h>

#include <stdio.h>
#include <string.h>

#define NATIVE "native-"

static const struct {
    const char *name, *library, *variant, *counterpart;
    enum role role;
} peer_table[] = {
    {NATIVE "libev", "libev", "default", "libev", ROLE_PEER},
    {NATIVE "libev-select", "libev", "select", "select", ROLE_PEER_BACKEND},
    {NATIVE "libev-poll", "libev", "poll", "poll", ROLE_PEER_BACKEND},
    {NATIVE "libev-io_uring", "libev", "io_uring", "io_uring", ROLE_PEER_BACKEND},
    {NATIVE "libev-signalfd", "libev", "signalfd", NULL, ROLE_SIGNALFD},
    {NATIVE "libevent", "libevent", "default", "libevent", ROLE_PEER},
    {NATIVE "libevent-select", "libevent", "select", "select", ROLE_PEER_BACKEND},
    {NATIVE "libevent-poll", "libevent", "poll", "poll", ROLE_PEER_BACKEND},
    {NATIVE "libevent-common", "libevent", "common", NULL, ROLE_COMMON_TIMEOUTS},
    {NATIVE "libevent-precise", "libevent", "precise", NULL, ROLE_PRECISE_TIMER},
    {NATIVE "libuv", "libuv", "default", NULL, ROLE_PEER},
    {NATIVE "libuv-each", "libuv", "each", NULL, ROLE_WRITE_EACH},
    {NATIVE "glib", "glib", "default", NULL, ROLE_EMITTER},
    {"bare-epoll", "epoll", "default", NULL, ROLE_FLOOR},
};

enum {
    PEER_COUNT = sizeof peer_table / sizeof *peer_table,
    ROLES_NOT_EDDY = ROLES_PEERS | ROLE_FLOOR,
};

static const struct {
    const char *name;
    unsigned roles;
} groups[] = {
    {"all", ROLES_EDDY | ROLES_NOT_EDDY},
    {"eddy", ROLES_EDDY},
    {"default", ROLE_DEFAULT_BACKEND},
    {"auto", ROLE_DEFAULT_BACKEND},
    {"peers", ROLES_NOT_EDDY},
    {"none", 0},
};

void contenders_list(struct contenders *contenders)
{
    eddy_loop *loop = eddy_loop_new("auto");
    const char *default_name = loop ? eddy_loop_backend(loop) : "";
    eddy_loop_free(loop);

    size_t count = 0;
    for (; count < MAX_CONTENDERS - PEER_COUNT && eddy_backend_name(count); count++) {
        const char *name = eddy_backend_name(count);
        contenders->items[count] = (struct contender){
            .name = name,
            .library = "eddy",
            .variant = name,
            .role = strcmp(name, default_name) == 0 ? ROLE_DEFAULT_BACKEND : ROLE_OTHER_BACKEND,
        };
    }
    for (size_t i = 0; i < PEER_COUNT; i++) {
        contenders->items[count++] = (struct contender){
            .name = peer_table[i].name,
            .library = peer_table[i].library,
            .variant = peer_table[i].variant,
            .counterpart = peer_table[i].counterpart,
            .role = peer_table[i].role,
        };
    }
    contenders->count = count;
}

static void choose_group(struct contenders *contenders, unsigned roles)
{
    for (size_t i = 0; i < contenders->count; i++) {
        struct contender *contender = &contenders->items[i];
        if ((contender->role & roles) && contender->choice == NOT_CHOSEN)
            contender->choice = CHOSEN_IN_GROUP;
    }
}

/* A peer's prefix may be left off. eddy's backends come first, so theirs is the plain name. */
static bool is_called(const struct contender *contender, const char *word)
{
    return same_name(contender->name, word) ||
           ((contender->role & ROLES_PEERS) && same_name(contender->name + strlen(NATIVE), word));
}

static bool choose_word(struct contenders *contenders, const char *word, unsigned roles)
{
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        if (same_name(groups[i].name, word)) {
            choose_group(contenders, groups[i].roles & roles);
            return true;
        }
    }
    for (size_t i = 0; i < contenders->count; i++) {
        struct contender *contender = &contenders->items[i];
        if ((contender->role & roles) && is_called(contender, word)) {
            contender->choice = CHOSEN_BY_NAME;
            return true;
        }
    }
    return false;
}

static void choose_list(struct contenders *contenders, const char *list, unsigned roles,
                        const char *noun)
{
    char word[WORD_SIZE];
    while (next_word(&list, word)) {
        if (choose_word(contenders, word, roles))
            continue;
        char known[NAME_LIST_SIZE] = "";
        for (size_t i = 0; i < contenders->count; i++) {
            if (contenders->items[i].role & roles)
                append_name(known, contenders->items[i].name);
        }
        refuse_usage("unknown %s '%s'; choose from %s", noun, word, known);
    }
}

void contenders_choose(struct contenders *contenders, const char *backends, const char *peers)
{
    if (backends)
        choose_list(contenders, backends, ROLES_EDDY | ROLES_NOT_EDDY, "backend");
    else
        choose_group(contenders, peers ? ROLES_EDDY : ROLES_EDDY | ROLES_NOT_EDDY);
    if (peers)
        choose_list(contenders, peers, ROLES_NOT_EDDY, "peer");
}

static void probe(struct contender *contender)
{
    struct helper helper;
    helper_start(&helper, contender->library, (const char *[]){contender->variant, NULL});
    contender->available = helper_expect(&helper, "ready");
    (void)snprintf(contender->status, sizeof contender->status, "%s", helper.text);
    helper_wait(&helper);
}

void contenders_probe(struct contenders *contenders)
{
    for (size_t i = 0; i < contenders->count; i++) {
        if (contenders->items[i].choice != NOT_CHOSEN)
            probe(&contenders->items[i]);
    }
}
