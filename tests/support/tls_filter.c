/* TLS as the test filter. meson adds this to a program whose `filters` have 'tls'. */
#include "certificates.h"
#include "scrambler.h"
#include "test.h"

#include <eddy/tls.h>

/* By role. */
static eddy_tls_context *contexts[2];

/* Sessions would be blocks that outlast a test, and the suites set time limits of their own. */
static void prepare(void)
{
    const struct certificate *certificate = loopback_certificate();
    eddy_tls_options options = {.size = sizeof options,
                                .groups = "X25519",
                                .shutdown_timeout = EDDY_FOREVER,
                                .never_resumes = true};
    size_t before = live_blocks();
    contexts[AS_SERVER] =
        eddy_tls_server_context(certificate->chain_file, certificate->key_file, &options);
    options.trust_text = certificate->chain_text;
    contexts[AS_CLIENT] = eddy_tls_client_context(&options);
    CHECK(contexts[AS_SERVER] && contexts[AS_CLIENT]);
    expect_lasting_blocks(live_blocks() - before);
}

static int start(eddy_stream *stream, enum filter_role role)
{
    return role == AS_SERVER ? eddy_tls_start_server(stream, contexts[role])
                             : eddy_tls_start_client(stream, "localhost", contexts[role], NULL);
}

static int serve(eddy_server *server)
{
    return eddy_tls_serve(server, contexts[AS_SERVER]) ? 0 : -errno;
}

static int start_below(eddy_filter *filter, void *state, void *context)
{
    return start(eddy_filter_below(filter), context == contexts[AS_SERVER] ? AS_SERVER : AS_CLIENT);
}

/* The library keeps its table to itself, so this is a filter that does nothing, on top of TLS. */
static struct test_filter as_filter(enum filter_role role)
{
    static const eddy_filter_ops ops = {.size = sizeof ops, .name = "over", .open = start_below};
    return (struct test_filter){&ops, contexts[role]};
}

__attribute__((constructor)) static void offer_tls(void)
{
    static const struct tls_filter calls = {prepare, start, serve, as_filter};
    tls_filter = &calls;
}
