/*
 * GLib's hook lists, which are lighter than its signals, in a hash table by name. This file is
 * all of the GLib helper's adapter.
 */
#include "emitter.h"

#include "library.h"

#include <glib.h>

static GHashTable *events;

void library_choose(const char *variant)
{
    (void)variant;
    events = g_hash_table_new(g_str_hash, g_str_equal);
}

const char *library_probe(void)
{
    static char version[32];
    g_snprintf(version, sizeof version, "%u.%u.%u", glib_major_version, glib_minor_version,
               glib_micro_version);
    return version;
}

/* Appending walks the whole list, so it prepends, and the listeners run in reverse. */
void *add_listener(const char *name, void *arg)
{
    GHookList *list = g_hash_table_lookup(events, name);
    if (!list) {
        list = g_new(GHookList, 1);
        g_hook_list_init(list, sizeof(GHook));
        g_hash_table_insert(events, g_strdup(name), list);
    }
    GHook *hook = g_hook_alloc(list);
    hook->func = (gpointer)(uintptr_t)count_call;
    hook->data = arg;
    g_hook_prepend(list, hook);
    return hook;
}

void remove_listener(const char *name, void *added)
{
    g_hook_destroy_link(g_hash_table_lookup(events, name), added);
}

static void call(GHook *hook, gpointer payload)
{
    ((GFunc)(uintptr_t)hook->func)(payload, hook->data);
}

void emit_held(const char *name, void *payload, uint64_t times)
{
    for (GHookList *list = g_hash_table_lookup(events, name); times; times--)
        g_hook_list_marshal(list, TRUE, call, payload);
}

void emit_by_name(const char *name, void *payload)
{
    emit_held(name, payload, 1);
}
