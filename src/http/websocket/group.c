/* Groups of sockets, and sending one frame to them all. */
#include "outgoing.h"
#include "socket.h"

enum {
    /* A shorter frame is cheaper to copy than to keep track of. */
    LEAST_SHARED = 1024
};

struct eddy_websocket_group {
    /* First, so that the layer can free the group by it. */
    list_link link;
    list_link members;
    size_t count;
    ws_layer *layer;
};

typedef struct shared_frame {
    size_t users, size;
    char bytes[];
} shared_frame;

eddy_websocket_group *eddy_websocket_group_new(eddy_loop *loop)
{
    if (!loop)
        eddy_fail_null("loop");
    ws_layer *layer = loop ? eddy_ws_layer(loop) : NULL;
    eddy_websocket_group *group = layer ? eddy_alloc(sizeof *group) : NULL;
    if (!group)
        return eddy_fail_to_make("WebSocket group");
    group->layer = layer;
    list_init(&group->members);
    list_append(&layer->groups, &group->link);
    return group;
}

void eddy_websocket_group_free(eddy_websocket_group *group)
{
    if (!group)
        return;
    while (!list_is_empty(&group->members))
        eddy_ws_member_free(OWNER_OF(list_shift(&group->members), ws_member, in_group));
    list_remove(&group->link);
    eddy_free(group);
}

/* A member is on both lists, so the search ends with the shorter. */
static ws_member *find(const eddy_websocket_group *group, const eddy_websocket *socket)
{
    const list_link *memberships = eddy_ws_memberships(socket);
    if (!memberships)
        return NULL;
    for (list_link *ours = group->members.next, *its = memberships->next;
         ours != &group->members && its != memberships; ours = ours->next, its = its->next) {
        if (OWNER_OF(ours, ws_member, in_group)->socket == socket)
            return OWNER_OF(ours, ws_member, in_group);
        if (OWNER_OF(its, ws_member, in_socket)->count == &group->count)
            return OWNER_OF(its, ws_member, in_socket);
    }
    return NULL;
}

int eddy_websocket_group_add(eddy_websocket_group *group, eddy_websocket *socket)
{
    if (!group || !socket)
        return eddy_fail_null(group ? "WebSocket" : "WebSocket group");
    if (eddy_ws_profile_of(socket)->layer != group->layer)
        return eddy_fail(EINVAL, "can't add a WebSocket to a group on another loop");
    if (!eddy_ws_is_open(socket))
        return eddy_fail(EPIPE, "can't add a WebSocket that is closing to a group");
    if (find(group, socket))
        return 0;
    ws_member *member = eddy_ws_member_new(socket);
    if (!member)
        return -ENOMEM;
    member->count = &group->count;
    group->count++;
    list_append(&group->members, &member->in_group);
    return 0;
}

void eddy_websocket_group_remove(eddy_websocket_group *group, eddy_websocket *socket)
{
    ws_member *member = group && socket ? find(group, socket) : NULL;
    if (member)
        eddy_ws_member_free(member);
}

size_t eddy_websocket_group_size(const eddy_websocket_group *group)
{
    return group ? group->count : 0;
}

static void release_frame(void *owner)
{
    shared_frame *frame = owner;
    if (!--frame->users)
        eddy_free(frame);
}

/* Compresses with `window`, unless that is 0. Fails with ENOMEM. */
static shared_frame *make_frame(ws_layer *layer, unsigned window, ws_outgoing message)
{
    if (window && eddy_ws_pack(layer, window, NULL, &message))
        return NULL;
    shared_frame *frame = eddy_resize(NULL, sizeof *frame + FRAME_LONGEST_HEADER + message.size, 1);
    if (!frame)
        return NULL;
    char *payload = frame_put_header(frame->bytes, message.first | FRAME_FINAL, message.size, NULL);
    frame->size = (size_t)(eddy_http_put(payload, message.data, message.size) - frame->bytes);
    frame->users = 1;
    return frame;
}

int eddy_websocket_group_send(eddy_websocket_group *group, const eddy_websocket *except,
                              eddy_websocket_type type, const void *data, size_t size)
{
    if (!group)
        return eddy_fail_null("WebSocket group");
    int result = eddy_ws_check_message(group->layer, type, data, size);
    if (result)
        return result;
    shared_frame *frames[WINDOW_MOST + 1] = {0};
    LIST_FOR_EACH (link, &group->members) {
        eddy_websocket *socket = OWNER_OF(link, ws_member, in_group)->socket;
        if (socket == except || !eddy_ws_is_open(socket))
            continue;
        const ws_settings *settings = &eddy_ws_profile_of(socket)->settings;
        /* A client masks each frame with a key of its own. */
        bool can_share = settings->server;
        unsigned window = window_for(&settings->compression, size);
        if (can_share && !frames[window])
            frames[window] = make_frame(group->layer, window, (ws_outgoing){type, data, size});
        shared_frame *frame = can_share ? frames[window] : NULL;
        if (!frame) {
            eddy_ws_send(socket, type, data, size);
        } else if (frame->size < LEAST_SHARED) {
            eddy_ws_send_frame(socket, frame->bytes, frame->size, NULL, NULL);
        } else {
            frame->users++;
            eddy_ws_send_frame(socket, frame->bytes, frame->size, release_frame, frame);
        }
    }
    for (size_t i = 0; i <= WINDOW_MOST; i++)
        if (frames[i])
            release_frame(frames[i]);
    return 0;
}
