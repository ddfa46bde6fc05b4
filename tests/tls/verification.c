/* Each way that a certificate can be refused, on either side. */
#include "rig.h"

static int try_server(struct rig *rig, const struct certificate *certificate, const char *name)
{
    CHECK_OK(eddy_tls_set_certificates(rig->server_context,
                                       (eddy_tls_certificate[]){files_of(certificate)}, 1));
    return try_connection(rig, CONNECT(.server_name = name));
}

static void check_refused(struct rig *rig, const struct certificate *certificate, const char *name,
                          const char *words)
{
    int connections = rig->connections;
    CHECK_EQ(try_server(rig, certificate, name), -EACCES);
    CHECK_CONTAINS(rig->at_client.message, words);
    CHECK_EQ(rig->at_client.connects, 0);
    CHECK_EQ(rig->connections, connections);
}

static void refuse_bad_servers(bool is_tls12)
{
    struct rig *rig = new_rig(OPTIONS(.never_resumes = true), NULL);
    if (is_tls12)
        use_tls12(rig->client_context);
    check_refused(rig, CERTIFICATE(.names = LOOPBACK_NAMES, .is_expired = true), NULL, "expired");
    CHECK_EQ(rig->at_server.error, -EACCES);
    CHECK_CONTAINS(rig->at_server.message, "the client refused our certificate as expired");
    check_refused(rig, CERTIFICATE(.names = LOOPBACK_NAMES, .is_not_yet_valid = true), NULL,
                  "isn't valid yet");
    check_refused(rig, loopback_certificate(), "other.test",
                  "the certificate of other.test is refused: it is for another name");
    check_refused(rig, loopback_certificate(), "127.0.0.2", "for another address");
    check_refused(rig, CERTIFICATE(.names = LOOPBACK_NAMES, .is_self_signed = true), NULL,
                  "self-signed");
    check_refused(rig, CERTIFICATE(.names = LOOPBACK_NAMES, .purpose = "clientAuth"), NULL,
                  "purpose");

    const struct certificate *stranger =
        CERTIFICATE(.subject = "Test root", .is_authority = true, .is_self_signed = true);
    check_refused(rig, CERTIFICATE(.names = LOOPBACK_NAMES, .issuer = stranger), NULL,
                  "unknown issuer");
    check_refused(rig, CERTIFICATE(.names = LOOPBACK_NAMES, .issuer = loopback_certificate()), NULL,
                  "invalid CA");
    const struct certificate *old =
        CERTIFICATE(.subject = "old", .is_authority = true, .is_expired = true);
    check_refused(rig, CERTIFICATE(.names = LOOPBACK_NAMES, .issuer = old), NULL, "expired");
    CHECK_OK(try_server(rig, loopback_certificate(), NULL));
    free_rig(rig);
}

TEST_ONCE(verification, refuses_bad_servers)
{
    refuse_bad_servers(false);
}

TEST_ONCE(verification, refuses_bad_servers_in_tls12)
{
    refuse_bad_servers(true);
}

TEST_ONCE(verification, matches_names_strictly)
{
    struct rig *rig = new_rig(OPTIONS(.never_resumes = true), NULL);
    const struct certificate *wild =
        CERTIFICATE(.subject = "cn.test",
                    .names = "DNS:*.example.test,DNS:w*.part.test,DNS:127.0.0.1");
    CHECK_OK(try_server(rig, wild, "a.example.test"));
    CHECK_OK(try_server(rig, wild, " A.Example.TEST.\r\n"));
    CHECK_STR(eddy_tls_server_name(rig->server), "a.example.test");
    check_refused(rig, wild, "example.test", "another name");
    check_refused(rig, wild, "a.b.example.test", "another name");
    check_refused(rig, wild, "www.part.test", "another name");
    check_refused(rig, wild, "cn.test", "another name");
    check_refused(rig, wild, NULL, "another address");
    check_refused(rig, loopback_certificate(), "134744072", "another name");
    free_rig(rig);
}

TEST_ONCE(verification, ignores_the_common_name)
{
    struct rig *rig = new_rig(OPTIONS(.never_resumes = true), NULL);
    check_refused(rig, CERTIFICATE(.subject = "a.test"), "a.test", "has no subjectAltName");
    check_refused(rig, CERTIFICATE(.subject = "127.0.0.1"), NULL, "has no subjectAltName");
    check_refused(rig, CERTIFICATE(.subject = "a.test", .names = "IP:127.0.0.1"), "a.test",
                  "another name");
    free_rig(rig);
}

TEST_ONCE(verification, is_not_skipped_by_an_anonymous_cipher)
{
    struct rig *rig = new_rig(NULL, OPTIONS(.ciphers = "ALL:@SECLEVEL=0"));
    use_tls12(rig->server_context);
    CHECK(SSL_CTX_set_cipher_list(eddy_tls_ssl_ctx(rig->server_context), "AECDH:@SECLEVEL=0"));
    CHECK_EQ(try_connection(rig, CONNECT(.server_name = "other.test")), -EPROTO);
    free_rig(rig);
}

TEST_ONCE(verification, sends_no_ip_address_as_a_name)
{
    struct rig *rig = new_rig(NULL, NULL);
    const char *const addresses[] = {NULL, "::1", "[::1]", "[::1%lo]:443"};
    for (size_t i = 0; i < 4; i++) {
        CHECK_OK(try_connection(rig, CONNECT(.server_name = addresses[i])));
        CHECK(!SSL_get_servername(eddy_tls_ssl(rig->server), TLSEXT_NAMETYPE_host_name));
        CHECK(!eddy_tls_server_name(rig->client));
    }
    free_rig(rig);
}

TEST_ONCE(verification, needs_a_name)
{
    struct rig *rig = new_rig(NULL, NULL);
    const char *const names[] = {"", ".test", "*.test", "a b", "caf\xc3\xa9.test", "a\nb", "[::1"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        CHECK(!eddy_tls_connect(rig->loop, eddy_server_address(rig->listener), rig->client_context,
                                CONNECT(.server_name = names[i]), NULL, NULL));
        CHECK_EQ(errno, EINVAL);
        CHECK_LACKS(eddy_last_error(), "\n");
    }
    CHECK(!eddy_tls_connect(rig->loop, "unix:/no/such", rig->client_context, NULL, NULL, NULL));
    CHECK_CONTAINS(eddy_last_error(), "needs a server_name");
    free_rig(rig);
}

TEST_ONCE(verification, can_pin_a_certificate_or_be_skipped)
{
    const struct certificate *expired = CERTIFICATE(.is_expired = true, .is_self_signed = true);
    struct rig *rig = new_rig(OPTIONS(.never_resumes = true),
                              OPTIONS(.trust_path = loopback_certificate()->chain_file));
    CHECK_OK(try_connection(rig, NULL));
    check_refused(rig, CERTIFICATE(.names = LOOPBACK_NAMES), NULL, "unknown issuer");
    rig->client_context = client_context(rig->loop, OPTIONS(.insecure_skips_verification = true));
    CHECK_OK(try_server(rig, expired, NULL));
    free_rig(rig);
}

TEST(verification, comes_before_any_output)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    start_client(rig, CONNECT(.server_name = "other.test"));
    CHECK_OK(eddy_stream_printf(rig->client, "secret"));
    eddy_stream_end(rig->client);
    RUN_UNTIL(loop, rig->at_client.closes && rig->handshake_errors);
    CHECK_EQ(rig->at_client.error, -EACCES);
    CHECK_EQ(rig->connections, 0);
}

static int try_client(struct rig *rig, const struct certificate *certificate)
{
    eddy_tls_certificate source = certificate ? files_of(certificate) : SOURCE();
    CHECK_OK(eddy_tls_set_certificates(rig->client_context, &source, certificate != NULL));
    return try_connection(rig, CONNECT(.server_name = "b.test"));
}

/* The name picks the second certificate, which mustn't lose the demand for the client's. */
static struct rig *new_demanding_rig(bool allows_anonymous_clients)
{
    eddy_tls_certificate both[] = {files_of(loopback_certificate()),
                                   files_of(CERTIFICATE(.names = "DNS:b.test"))};
    return new_rig(OPTIONS(.certificates = both, .certificate_count = 2,
                           .trust_path = test_authority()->chain_file,
                           .allows_anonymous_clients = allows_anonymous_clients),
                   NULL);
}

TEST_ONCE(client_certificates, are_demanded_and_judged)
{
    struct rig *rig = new_demanding_rig(false);
    CHECK_EQ(try_client(rig, NULL), -EACCES);
    /* In TLS 1.3 the client has finished before the server judges. */
    CHECK_EQ(rig->at_client.connects, 1);
    CHECK_STR(rig->at_client.message, "b.test requires a certificate");
    CHECK_EQ(rig->at_server.error, -EACCES);
    CHECK_STR(rig->at_server.message, "the client has no certificate");

    CHECK_EQ(try_client(rig, CERTIFICATE(.is_expired = true)), -EACCES);
    CHECK_CONTAINS(rig->at_server.message, "expired");
    CHECK_EQ(try_client(rig, CERTIFICATE(.is_self_signed = true)), -EACCES);
    CHECK_CONTAINS(rig->at_client.message, "unknown issuer");
    CHECK_EQ(try_client(rig, CERTIFICATE(.purpose = "serverAuth")), -EACCES);
    CHECK_EQ(rig->connections, 0);

    const struct certificate *ada = CERTIFICATE(.subject = "Ada,\nO=Other");
    CHECK_OK(try_client(rig, ada));
    CHECK_STR(subject_of_peer(rig->server), "CN=Ada\\,\\0AO=Other");
    CHECK_OK(X509_cmp(eddy_tls_peer_certificate(rig->server), ada->x509));
    char small[4];
    CHECK_EQ(eddy_tls_peer_subject(rig->server, small, sizeof small), -ENOSPC);

    CHECK_OK(try_connection(rig, CONNECT(.server_name = "b.test")));
    CHECK(eddy_tls_is_resumed(rig->server));
    CHECK_CONTAINS(subject_of_peer(rig->server), "CN=Ada");
    CHECK_OK(try_client(rig, CERTIFICATE(.subject = "Grace")));
    CHECK_STR(subject_of_peer(rig->server), "CN=Grace");
    free_rig(rig);
}

TEST_ONCE(client_certificates, may_be_optional)
{
    struct rig *rig = new_demanding_rig(true);
    char text[8];
    CHECK_OK(try_client(rig, NULL));
    CHECK_EQ(eddy_tls_peer_subject(rig->server, text, sizeof text), -ENOENT);
    CHECK_EQ(try_client(rig, CERTIFICATE(.is_self_signed = true)), -EACCES);
    free_rig(rig);
}
