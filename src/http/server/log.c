#include "log.h"

#include <eddy/clock.h>
#include <eddy/error.h>
#include <eddy/memory.h>

#include <stdio.h>

enum {
    /* With this many waiting, no further request is read until they have left. */
    MOST_LEAVING = 64
};

http_log *eddy_http_log_of(http_channel *channel)
{
    if (channel->log)
        return channel->log;
    char peer[EDDY_ADDRESS_SIZE] = "";
    if (channel->stream)
        eddy_stream_peer_address(channel->stream, peer, sizeof peer);
    size_t size = strlen(peer);
    if ((channel->log = eddy_alloc(sizeof *channel->log + size + 1))) {
        list_init(&channel->log->leaving);
        memcpy(channel->log->peer, peer, size);
    }
    return channel->log;
}

void eddy_http_log_add(http_channel *channel, eddy_http_response *response)
{
    http_log *log = channel->log;
    if (!response->error)
        response->failure[0] = '\0';
    list_append(&log->leaving, &response->log_link);
    log->size += response->size;
    if (++log->count >= MOST_LEAVING)
        channel->is_full = true;
    eddy_stream_await_drain(channel->stream);
}

static uint64_t unsent_size(const http_channel *channel)
{
    if (!channel->stream)
        return channel->log->unsent;
    return eddy_stream_queued(channel->stream) + eddy_stream_dropped(channel->stream);
}

void eddy_http_log_fail(http_channel *channel, int error, const char *message)
{
    http_log *log = channel->log;
    log->error = error;
    for (list_link *link = log->leaving.next; link != &log->leaving; link = link->next) {
        eddy_http_response *response = OWNER_OF(link, eddy_http_response, log_link);
        if (!response->error)
            snprintf(response->failure, sizeof response->failure, "%s", message);
    }
}

void eddy_http_log_close(http_channel *channel)
{
    channel->log->unsent = unsent_size(channel);
}

static uint64_t less(uint64_t size, uint64_t part)
{
    return size > part ? size - part : 0;
}

static void emit(const http_channel *channel, const eddy_http_response *response, uint64_t lost)
{
    http_finish finish = {.request = response->request};
    eddy_http_summary *summary = &finish.summary;
    *summary = (eddy_http_summary){
        .status = response->head_sent ? response->status : 0,
        .error = response->error,
        .message = response->error ? response->failure : "",
        .bytes_sent = less(response->size, lost),
        .duration = eddy_now(channel->service->loop) - response->began,
    };
    summary->body_bytes_sent = less(summary->bytes_sent, response->head_size);
    if (lost && !summary->error) {
        summary->error = channel->log->error ? channel->log->error : -ECANCELED;
        summary->message = *response->failure
                               ? response->failure
                               : "the connection closed before the whole response had left";
    }
    eddy_event_emit(channel->service->finish_event, &finish);
}

eddy_http_response *eddy_http_log_report(http_channel *channel, uint64_t later)
{
    http_log *log = channel->log;
    if (!log->count)
        return NULL;
    eddy_http_response *oldest = OWNER_OF(log->leaving.next, eddy_http_response, log_link);
    uint64_t unsent = less(unsent_size(channel), log->size - oldest->size + later);
    if (unsent && channel->stream) {
        /* A filter may have queued its last words since the `drain` that was asked for. */
        if (eddy_stream_queued(channel->stream))
            eddy_stream_await_drain(channel->stream);
        return NULL;
    }
    list_remove(&oldest->log_link);
    log->size -= oldest->size;
    log->count--;
    emit(channel, oldest, unsent);
    return oldest;
}
