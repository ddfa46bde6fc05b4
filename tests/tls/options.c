/* Choosing certificates, protocols and ciphers, and asking what was chosen. */
#include "raw_peer.h"

static const char *served_for(struct rig *rig, const char *name)
{
    CHECK_OK(try_connection(rig, CONNECT(.server_name = name)));
    return subject_of_peer(rig->client);
}

TEST_ONCE(server_names, choose_the_certificate)
{
    eddy_tls_certificate all[] = {
        files_of(CERTIFICATE(.subject = "first", .names = "IP:127.0.0.1")),
        files_of(CERTIFICATE(.subject = "wild", .names = "DNS:*.example.test")),
        files_of(CERTIFICATE(.subject = "exact", .names = "DNS:x.test,DNS:WWW.example.test")),
        files_of(CERTIFICATE(.subject = "later", .names = "DNS:x.test")),
        files_of(CERTIFICATE(.subject = "common.test")),
    };
    struct rig *rig = new_rig(OPTIONS(.certificates = all, .certificate_count = 5),
                              OPTIONS(.insecure_skips_verification = true));
    CHECK_STR(served_for(rig, NULL), "CN=first");
    CHECK_STR(served_for(rig, "unknown.test"), "CN=first");
    CHECK_STR(served_for(rig, "mail.example.test"), "CN=wild");
    CHECK_STR(served_for(rig, "www.example.test"), "CN=exact");
    CHECK_STR(served_for(rig, "a.b.example.test"), "CN=first");
    CHECK_STR(served_for(rig, "example.test"), "CN=first");
    CHECK_STR(served_for(rig, "x.test"), "CN=exact");
    CHECK_STR(served_for(rig, "common.test"), "CN=common.test");

    const char *const odd_names[] = {"WWW.Example.Test.", "line\nbreak"};
    for (size_t i = 0; i < 2; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s", odd_names[i]);
        start_client(rig, CONNECT(.server_name = i ? "1.test" : "0.test"));
        CHECK(SSL_set_tlsext_host_name(eddy_tls_ssl(rig->client), name));
        RUN_UNTIL(rig->loop, rig->at_server.connects);
        const char *seen = eddy_tls_server_name(rig->server);
        trace("%s:%s", subject_of_peer(rig->client), seen ? seen : "none");
    }
    CHECK_TRACE("CN=exact:www.example.test CN=first:none");
    free_rig(rig);
}

TEST_ONCE(server_names, may_have_two_kinds_of_key)
{
    eddy_tls_certificate both[] = {
        files_of(CERTIFICATE(.subject = "ecdsa", .names = LOOPBACK_NAMES)),
        files_of(CERTIFICATE(.subject = "rsa", .names = LOOPBACK_NAMES, .rsa_bits = 2048)),
    };
    struct rig *rig =
        new_rig(OPTIONS(.certificates = both, .certificate_count = 2, .never_resumes = true), NULL);
    CHECK(
        SSL_CTX_set1_sigalgs_list(eddy_tls_ssl_ctx(rig->client_context), (char[]){"ECDSA+SHA256"}));
    CHECK_STR(served_for(rig, "localhost"), "CN=ecdsa");
    CHECK(SSL_CTX_set1_sigalgs_list(eddy_tls_ssl_ctx(rig->client_context),
                                    (char[]){"RSA-PSS+SHA256"}));
    CHECK_STR(served_for(rig, "localhost"), "CN=rsa");
    CHECK_STR(served_for(rig, NULL), "CN=rsa");
    free_rig(rig);
}

TEST_ONCE(certificates, are_replaced_while_running)
{
    struct rig *rig = new_rig(NULL, OPTIONS(.never_resumes = true));
    CHECK_STR(served_for(rig, NULL), "CN=localhost");
    eddy_tls_certificate next[] = {files_of(CERTIFICATE(.subject = "new", .names = LOOPBACK_NAMES)),
                                   SOURCE(.chain_file = "/no/such.pem")};
    CHECK_EQ(eddy_tls_set_certificates(rig->server_context, next, 2), -ENOENT);
    CHECK_EQ(eddy_tls_set_certificates(rig->server_context, next, 0), -EINVAL);
    CHECK_STR(served_for(rig, NULL), "CN=localhost");

    CHECK_OK(eddy_tls_set_certificates(rig->server_context, next, 1));
    CHECK_OK(eddy_stream_printf(rig->client, "still open"));
    RUN_UNTIL(rig->loop, rig->at_server.received == 10);
    CHECK_STR(served_for(rig, NULL), "CN=new");
    free_rig(rig);
}

static const char *protocol_for(struct rig *rig, const char *offer)
{
    CHECK_OK(try_connection(rig, CONNECT(.alpn = offer, .server_name = "localhost")));
    const char *chosen = eddy_tls_alpn(rig->client);
    if (!chosen) {
        CHECK(!eddy_tls_alpn(rig->server));
        return "none";
    }
    CHECK_STR(eddy_tls_alpn(rig->server), chosen);
    return chosen;
}

TEST_ONCE(alpn, follows_the_servers_order)
{
    struct rig *rig = new_rig(OPTIONS(.alpn = " h2 , http/1.1,"), OPTIONS(.alpn = "http/1.1"));
    CHECK_STR(protocol_for(rig, NULL), "http/1.1");
    CHECK_STR(protocol_for(rig, "http/1.1,h2"), "h2");
    CHECK_STR(protocol_for(rig, ""), "none");
    CHECK_EQ(try_connection(rig, CONNECT(.alpn = "imap")), -EPROTO);
    CHECK_CONTAINS(rig->at_client.message, "no ALPN protocol in common");
    CHECK_CONTAINS(rig->at_server.message, "no ALPN protocol in common");
    free_rig(rig);

    rig = new_rig(NULL, NULL);
    CHECK_STR(protocol_for(rig, "h2"), "none");
    free_rig(rig);
}

TEST_ONCE(ciphers, that_are_asked_for_are_never_passed_over)
{
    CHECK(!eddy_tls_client_context(
        OPTIONS(.ciphers = "TLS_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")));
    CHECK_EQ(errno, EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "\"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256\"");

    CHECK(!eddy_tls_client_context(OPTIONS(.ciphers = "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM")));
    CHECK_CONTAINS(eddy_last_error(), "\"TLS_AES_256_GCM\" is unknown");
    CHECK(!eddy_tls_client_context(OPTIONS(.ciphers = "ECDHE-RSA-AES128-GCM, HIGH")));
    CHECK_EQ(errno, EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "\"ECDHE-RSA-AES128-GCM\" is unknown");
}

TEST_ONCE(ciphers, that_need_dh_parameters_get_them)
{
    const char *cipher = "DHE-RSA-AES128-GCM-SHA256";
    SSL_CTX *probe = SSL_CTX_new(TLS_method());
    bool is_offered = SSL_CTX_set_cipher_list(probe, cipher);
    SSL_CTX_free(probe);
    if (!is_offered)
        skip_test("this system's OpenSSL has no %s", cipher);
    eddy_tls_certificate rsa = files_of(CERTIFICATE(.names = LOOPBACK_NAMES, .rsa_bits = 2048));
    struct rig *rig =
        new_rig(OPTIONS(.ciphers = cipher, .certificates = &rsa, .certificate_count = 1),
                OPTIONS(.ciphers = cipher));
    use_tls12(rig->client_context);
    CHECK_OK(try_connection(rig, NULL));
    CHECK_STR(eddy_tls_cipher(rig->client), cipher);
    free_rig(rig);
}

TEST_ONCE(ciphers, can_be_chosen)
{
    struct rig *rig =
        new_rig(OPTIONS(.ciphers = "tls_chacha20_poly1305_sha256, ECDHE-ECDSA-AES128-GCM-SHA256",
                        .groups = "X25519"),
                NULL);
    start_client(rig, NULL);
    CHECK(eddy_tls_ssl(rig->client) && !eddy_tls_version(rig->client));
    RUN_UNTIL(rig->loop, rig->at_server.connects);
    CHECK_STR(eddy_tls_version(rig->server), "TLSv1.3");
    CHECK_STR(eddy_tls_cipher(rig->client), "TLS_CHACHA20_POLY1305_SHA256");
    CHECK_EQ(SSL_get_negotiated_group(eddy_tls_ssl(rig->server)), NID_X25519);

    rig->client_context = client_context(rig->loop, OPTIONS(.groups = "X25519:P-256"));
    use_tls12(rig->client_context);
    CHECK_OK(try_connection(rig, NULL));
    CHECK_STR(eddy_tls_version(rig->client), "TLSv1.2");
    CHECK_STR(eddy_tls_cipher(rig->server), "ECDHE-ECDSA-AES128-GCM-SHA256");

    rig->client_context = client_context(rig->loop, OPTIONS(.ciphers = "TLS_AES_128_GCM_SHA256"));
    CHECK_EQ(try_connection(rig, NULL), -EPROTO);
    CHECK_CONTAINS(rig->at_server.message, "no cipher in common");
    free_rig(rig);
}

static const char *ciphers_for(const char *text)
{
    static char lists[2][8192];
    static size_t turn;
    char *list = lists[turn++ % 2], *at = list;
    eddy_tls_context *context =
        eddy_tls_client_context(OPTIONS(.ciphers = text, .insecure_skips_verification = true));
    CHECK(context);
    STACK_OF(SSL_CIPHER) *ciphers = SSL_CTX_get_ciphers(eddy_tls_ssl_ctx(context));
    for (int i = 0; i < sk_SSL_CIPHER_num(ciphers); i++)
        at = stpcpy(at, SSL_CIPHER_get_name(sk_SSL_CIPHER_value(ciphers, i)));
    eddy_tls_context_release(context);
    return list;
}

TEST_ONCE(ciphers, and_groups_have_names_in_any_case)
{
    CHECK_STR(ciphers_for("ecdhe-rsa-aes128-gcm-sha256"),
              ciphers_for("ECDHE-RSA-AES128-GCM-SHA256"));
    CHECK_LACKS(ciphers_for("HIGH:!camellia"), "CAMELLIA");
    CHECK_STR(ciphers_for("kecdhe+AECDSA:aes+tlsv1.2:!KRSA:-aria:@strength"),
              ciphers_for("kECDHE+aECDSA:AES+TLSv1.2:!kRSA:-ARIA:@STRENGTH"));
    CHECK_LACKS(ciphers_for("kECDHE:!aRSA"), "RSA");
    CHECK_STR(ciphers_for("HIGH:LOW:!KRB5-DES-CBC3-SHA"), ciphers_for("HIGH"));

    struct rig *rig = new_rig(OPTIONS(.groups = "p-256, X448, FFDHE2048, BrainpoolP256R1"),
                              OPTIONS(.groups = "SECP384R1:Prime256v1"));
    CHECK_OK(try_connection(rig, NULL));
    CHECK_EQ(SSL_get_negotiated_group(eddy_tls_ssl(rig->server)), NID_X9_62_prime256v1);
    free_rig(rig);
}

TEST_ONCE(versions, start_at_tls12)
{
    struct rig *rig = new_rig(NULL, NULL);
    CHECK_GE(SSL_CTX_get_min_proto_version(eddy_tls_ssl_ctx(rig->client_context)), TLS1_2_VERSION);
    struct raw_peer *old =
        raw_start(rig->loop, connect_to_loopback(eddy_server_port(rig->listener)), TLS1_1_VERSION);
    CHECK(!raw_shake_hands(old));
    RUN_UNTIL(rig->loop, rig->handshake_errors);
    CHECK_CONTAINS(rig->at_server.message, "no version of TLS in common");
    raw_free(old);
    free_rig(rig);

    rig = new_rig(NULL, OPTIONS(.requires_tls13 = true));
    use_tls12(rig->server_context);
    CHECK_EQ(try_connection(rig, NULL), -EPROTO);
    CHECK_CONTAINS(rig->at_client.message, "no version of TLS in common");
    free_rig(rig);
}

TEST_ONCE(renegotiation, is_refused)
{
    struct rig *rig = new_rig(NULL, NULL);
    struct raw_peer *peer = raw_connect(rig, TLS1_2_VERSION);
    CHECK(SSL_renegotiate(peer->ssl));
    CHECK(!raw_shake_hands(peer));
    RUN_UNTIL(rig->loop, rig->at_server.closes);
    CHECK_STR(rig->at_server.message, "the client asked to renegotiate TLS");
    raw_free(peer);
    free_rig(rig);
}
