#include "layer.h"

#include "../message/defaults.h"
#include "../message/syntax.h"
#include "crypto.h"
#include "socket.h"

enum {
    /* How many profiles are tried before one is made. A twin costs only its memory. */
    MOST_COMPARED = 16,
    /* A spare buffer that is longer is freed at each trim, even in a loop that is busy. */
    LONG_BUFFER = 256 * 1024,
};

#define FOR_EACH_PROFILE(link, layer) LIST_FOR_EACH (link, &((ws_layer *)(layer))->profiles)

static ws_profile *profile_at(list_link *link)
{
    return OWNER_OF(link, ws_profile, link);
}

/* Spare things. */

void eddy_ws_reader_free(ws_reader *reader)
{
    if (reader)
        eddy_ws_reader_clear(reader);
    eddy_free(reader);
}

const char *eddy_ws_next_key(ws_layer *layer)
{
    if (!layer->random_left) {
        if (eddy_ws_random(layer->random, sizeof layer->random))
            return NULL;
        layer->random_left = sizeof layer->random;
    }
    layer->random_left -= FRAME_KEY_SIZE;
    return layer->random + layer->random_left;
}

static void free_spares(ws_layer *layer)
{
    eddy_ws_reader_free(layer->spare);
    layer->spare = NULL;
    eddy_http_buffer_free(&layer->packed);
    for (size_t i = 0; i <= WINDOW_MOST; i++) {
        eddy_ws_deflater_free(layer->deflaters[i]);
        layer->deflaters[i] = NULL;
    }
}

/* The layer's operations. */

static bool trim(eddy_loop *loop, void *state)
{
    (void)loop;
    ws_layer *layer = state;
    bool was_in_use = layer->is_in_use;
    layer->is_in_use = false;
    if (!was_in_use || layer->packed.capacity > LONG_BUFFER ||
        (layer->spare && layer->spare->message.capacity > LONG_BUFFER))
        free_spares(layer);
    return was_in_use;
}

static void on_restart(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    if (!forked)
        return;
    ((ws_layer *)state)->random_left = 0;
    FOR_EACH_PROFILE (link, state) {
        profile_at(link)->is_inherited = true;
    }
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    FOR_EACH_PROFILE (link, state) {
        eddy_ws_dump(profile_at(link), out);
    }
}

static void shut_down(eddy_loop *loop, void *state)
{
    (void)loop;
    FOR_EACH_PROFILE (link, state) {
        eddy_ws_stop(profile_at(link), true);
    }
}

static void release(eddy_loop *loop, void *state)
{
    (void)loop;
    ws_layer *layer = state;
    free_spares(layer);
    while (!list_is_empty(&layer->groups))
        eddy_free(list_shift(&layer->groups));
}

ws_layer *eddy_ws_layer(eddy_loop *loop)
{
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(ws_layer),
        .restarted = on_restart,
        .dump = dump,
        .shutdown = shut_down,
        .release = release,
        .trim = trim,
    };
    if (eddy_loop_is_closing(loop)) {
        eddy_fail(ECANCELED, "can't use WebSocket: the loop is being freed");
        return NULL;
    }
    ws_layer *layer = eddy_layer_state(loop, &operations);
    if (layer && !layer->loop) {
        layer->loop = loop;
        list_init(&layer->profiles);
        list_init(&layer->groups);
    }
    return layer;
}

static void shut_down_early(eddy_loop *loop, void *state)
{
    shut_down(loop, *(ws_layer **)state);
}

int eddy_ws_precede_streams(ws_layer *layer)
{
    /* Layers are told newest first. */
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(ws_layer *),
        .shutdown = shut_down_early,
    };
    ws_layer **state = eddy_layer_state(layer->loop, &operations);
    if (!state)
        return -errno;
    *state = layer;
    return 0;
}

/* Settings and profiles. */

static int check_options(const eddy_websocket_options *options)
{
    if (options->ping_interval < 0 || options->pong_timeout < 0 || options->write_timeout < 0 ||
        options->close_timeout < 0 || options->open_timeout < 0)
        return eddy_fail(EINVAL, "a WebSocket's timeout is negative; EDDY_FOREVER means none");
    if ((unsigned)options->compression > EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT || options->reserved)
        return eddy_fail(EINVAL, "a WebSocket's `compression` or `reserved` has an unknown value");
    static const char prefix[] = "Sec-WebSocket-";
    for (const char *const *at = options->headers; at && at[0] && at[1]; at += 2)
        if (eddy_http_equals(*at, strnlen(*at, sizeof prefix - 1), prefix))
            return eddy_fail(EINVAL, "%s is the library's to send, as the options say", *at);
    if (eddy_ws_check_protocols(options->protocols) || eddy_ws_check_origins(options->origins))
        return -EINVAL;
    return options->compression ? eddy_ws_check_zlib() : 0;
}

int eddy_ws_settings_init(ws_settings *settings, eddy_websocket_options *options,
                          const eddy_websocket_options *given,
                          const eddy_websocket_handlers *handlers)
{
    memset(settings, 0, sizeof *settings);
    if (eddy_copy_sized(options, sizeof *options, given, "eddy_websocket_options") ||
        eddy_copy_sized(&settings->handlers, sizeof *handlers, handlers, "eddy_websocket_handlers"))
        return -EINVAL;
    eddy_websocket_options *kept = &settings->options;
    kept->max_message = size_or(options->max_message, 16 << 20);
    kept->max_queued = size_or(options->max_queued, 16 << 20);
    kept->ping_interval = time_or(options->ping_interval, EDDY_SEC(20));
    kept->pong_timeout = time_or(options->pong_timeout, EDDY_SEC(20));
    kept->write_timeout = time_or(options->write_timeout, EDDY_SEC(60));
    kept->close_timeout = time_or(options->close_timeout, EDDY_SEC(5));
    kept->open_timeout = time_or(options->open_timeout, EDDY_SEC(30));
    kept->compression = options->compression;
    return check_options(options);
}

static bool suits(const ws_profile *profile, const ws_settings *settings, ws_word protocol)
{
    /* NOLINTNEXTLINE(*-suspicious-memory-comparison,cert-*): the padding is zeroed. */
    return !profile->is_inherited && memcmp(&profile->settings, settings, sizeof *settings) == 0 &&
           strlen(profile->protocol) == protocol.size &&
           memcmp(profile->protocol, protocol.data, protocol.size) == 0;
}

static void on_server_stop(http_guest *guest, bool is_overdue)
{
    eddy_ws_stop(OWNER_OF(guest, ws_profile, guest), is_overdue);
}

ws_profile *eddy_ws_profile(ws_layer *layer, const ws_settings *settings, ws_word protocol)
{
    list_link *link = layer->profiles.next;
    for (int i = 0; i < MOST_COMPARED && link != &layer->profiles; i++, link = link->next)
        if (suits(profile_at(link), settings, protocol))
            return profile_at(link);

    ws_profile *profile = eddy_alloc(sizeof *profile + protocol.size + 1);
    if (!profile)
        return NULL;
    profile->layer = layer;
    profile->rules = (ws_rules){
        .max_message = settings->options.max_message,
        .masks = settings->server != NULL,
        .compresses = settings->compression.window != 0,
        .keeps_context = settings->compression.peer_keeps_context,
    };
    memcpy(&profile->settings, settings, sizeof *settings);
    memcpy(profile->protocol, protocol.data, protocol.size);
    list_init(&profile->sockets);
    list_append(layer->profiles.next, &profile->link);
    profile->guest.stop = on_server_stop;
    if (settings->server)
        eddy_http_server_add_guest(settings->server, &profile->guest);
    return profile;
}

void eddy_ws_profile_release(ws_profile *profile)
{
    if (!list_is_empty(&profile->sockets))
        return;
    list_remove(&profile->link);
    if (profile->settings.server)
        eddy_http_server_remove_guest(profile->settings.server, &profile->guest);
    eddy_free(profile);
}

const char *eddy_websocket_protocol(const eddy_websocket *socket)
{
    /* A client's profile changes when it opens, so the empty string can't be the profile's. */
    return socket && *eddy_ws_profile_of(socket)->protocol ? eddy_ws_profile_of(socket)->protocol
                                                           : "";
}

bool eddy_websocket_is_compressed(const eddy_websocket *socket)
{
    return socket && eddy_ws_profile_of(socket)->rules.compresses;
}

eddy_loop *eddy_websocket_loop(const eddy_websocket *socket)
{
    if (socket)
        return eddy_ws_profile_of(socket)->layer->loop;
    eddy_fail_null("WebSocket");
    return eddy_fail_to_make("loop");
}
