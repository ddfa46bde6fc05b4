/* Handles are set up once and used again, which is libcurl's cheapest way. */
#include "load.h"

#include <eddy/loop.h>

#include <curl/curl.h>

#include <stdlib.h>

static struct load *current;
static CURLM *multi;
static long in_flight;
static eddy_loop *socket_loop;
static eddy_timer socket_timer;

static size_t count_bytes(const char *data, size_t size, size_t count, void *arg)
{
    (void)data;
    ((struct load *)arg)->bytes += size * count;
    return size * count;
}

static CURL *new_handle(struct load *load)
{
    CURL *easy = curl_easy_init();
    curl_easy_setopt(easy, CURLOPT_URL, load->url);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256 * 1024L);
    /* It trusts what eddy does. Without a folder, libcurl loads that once for all connections. */
    if (getenv("SSL_CERT_FILE")) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, count_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, load);
    return easy;
}

static bool has_succeeded(CURL *easy, CURLcode result)
{
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return result == CURLE_OK && status == 200;
}

void load_with_curl_easy(struct load *load)
{
    CURL *easy = new_handle(load);
    while (take_request(load))
        load->succeeded += has_succeeded(easy, curl_easy_perform(easy));
    curl_easy_cleanup(easy);
}

static void start_or_retire(CURL *easy)
{
    if (take_request(current) && curl_multi_add_handle(multi, easy) == CURLM_OK)
        in_flight++;
    else
        curl_easy_cleanup(easy);
}

static void restart_finished(void)
{
    int left = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &left));) {
        CURL *easy = message->easy_handle;
        current->succeeded += has_succeeded(easy, message->data.result);
        curl_multi_remove_handle(multi, easy);
        in_flight--;
        start_or_retire(easy);
    }
}

static void start_all(struct load *load)
{
    current = load;
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, load->connections);
    for (long i = 0; i < load->connections; i++)
        start_or_retire(new_handle(load));
}

void load_with_curl_poll(struct load *load)
{
    multi = curl_multi_init();
    start_all(load);
    int running = 0;
    while (in_flight && curl_multi_poll(multi, NULL, 0, 1000, NULL) == CURLM_OK &&
           curl_multi_perform(multi, &running) == CURLM_OK)
        restart_finished();
    curl_multi_cleanup(multi);
}

static bool advance(curl_socket_t fd, int events)
{
    int running = 0;
    curl_multi_socket_action(multi, fd, events, &running);
    restart_finished();
    return true;
}

static bool on_readable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop, (void)arg;
    return advance(fd, CURL_CSELECT_IN);
}

static bool on_writable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop, (void)arg;
    return advance(fd, CURL_CSELECT_OUT);
}

static void on_timer(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop, (void)timer, (void)arg;
    advance(CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *arg, void *socket_arg)
{
    (void)easy, (void)arg, (void)socket_arg;
    eddy_remove_fd(socket_loop, fd);
    if (what & CURL_POLL_IN)
        eddy_add_reader(socket_loop, fd, on_readable, NULL);
    if (what & CURL_POLL_OUT)
        eddy_add_writer(socket_loop, fd, on_writable, NULL);
    return 0;
}

static int set_timer(CURLM *handle, long milliseconds, void *arg)
{
    (void)handle, (void)arg;
    eddy_cancel_timer(socket_loop, socket_timer);
    if (milliseconds >= 0)
        socket_timer = eddy_add_timer(socket_loop, EDDY_MS(milliseconds), on_timer, NULL);
    return 0;
}

void load_with_curl_socket(struct load *load)
{
    socket_loop = eddy_loop_new(NULL);
    multi = curl_multi_init();
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    start_all(load);
    eddy_run(socket_loop);
    curl_multi_cleanup(multi);
    eddy_loop_free(socket_loop);
}
