/* Making contexts: PEM as people save it, and errors that name their cause. */
#include "rig.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <libgen.h>
#include <stdlib.h>

static void check_refused(const eddy_tls_context *context, int error, const char *words)
{
    CHECK(!context);
    CHECK_EQ(errno, error);
    CHECK_CONTAINS(eddy_last_error(), words);
    CHECK_EQ(ERR_peek_error(), 0);
}

static eddy_tls_context *context_from(eddy_tls_certificate source)
{
    return eddy_tls_server_context(NULL, NULL,
                                   OPTIONS(.certificates = &source, .certificate_count = 1));
}

/* Replaces each line end. The result lasts for a few calls. */
static const char *with_line_ends(const char *text, const char *line_end)
{
    static char results[4][8192];
    static size_t turn;
    char *result = results[turn++ % 4], *at = result;
    for (; *text; text++)
        if (*text == '\n')
            at = stpcpy(at, line_end);
        else
            *at++ = *text;
    *at = '\0';
    return result;
}

static void check_serves(struct rig *rig, eddy_tls_certificate source)
{
    CHECK_OK(eddy_tls_set_certificates(rig->server_context, &source, 1));
    CHECK_OK(try_connection(rig, NULL));
    CHECK_STR(subject_of_peer(rig->client), "CN=leaf");
}

TEST_ONCE(contexts, load_pem_as_people_save_it)
{
    struct rig *rig = new_rig(OPTIONS(.never_resumes = true), NULL);
    const struct certificate *middle = CERTIFICATE(.subject = "middle", .is_authority = true);
    const struct certificate *leaf =
        CERTIFICATE(.subject = "leaf", .names = LOOPBACK_NAMES, .issuer = middle);
    const char *chain = leaf->chain_text, *key = leaf->key_text;
    check_serves(rig, files_of(leaf));
    check_serves(rig, SOURCE(.chain_text = chain, .key_text = key));
    check_serves(rig, SOURCE(.chain_text = chain, .key_file = leaf->key_file));

    static const char *const line_ends[] = {"\r\n", "\r", " \t\n", "\n    ",
                                            "\n\n", " ",  "",      "\\n"};
    for (size_t i = 0; i < sizeof line_ends / sizeof *line_ends; i++)
        check_serves(rig, SOURCE(.chain_file = save_text("%s%s", with_line_ends(key, line_ends[i]),
                                                         with_line_ends(chain, line_ends[i]))));
    check_serves(rig, SOURCE(.chain_file = save_text("\xef\xbb\xbf%s%s", chain, key)));
    check_serves(rig, SOURCE(.chain_file = save_text("# ours\nBag Attributes\n  id: 1\n%s"
                                                     "----- and the key -----\n%s# end",
                                                     chain, key)));
    int leaf_size = (int)(strlen(chain) - strlen(middle->chain_text));
    check_serves(rig, SOURCE(.chain_file =
                                 save_text("%s%.*s%s", middle->chain_text, leaf_size, chain, key)));
    free_rig(rig);
}

TEST_ONCE(contexts, pass_over_what_is_commented_out)
{
    struct rig *rig = new_rig(OPTIONS(.never_resumes = true), NULL);
    const struct certificate *leaf = CERTIFICATE(.subject = "leaf", .names = LOOPBACK_NAMES);
    const char *chain = leaf->chain_text, *key = leaf->key_text;
    const struct certificate *old = loopback_certificate();
    check_serves(rig, SOURCE(.chain_file = save_text(
                                 "# %s\n;%s\n%s%s", with_line_ends(old->chain_text, "\n# "),
                                 with_line_ends(old->key_text, "\r\n;"), chain, key)));
    check_serves(rig, SOURCE(.chain_file = save_text("\xef\xbb\xbf // -----BEGIN here\r%s", chain),
                             .key_text = key));
    check_serves(rig, SOURCE(.chain_file = save_text("# ours\\n%s", with_line_ends(chain, "\\n")),
                             .key_text = key));
    const char *retired = save_text("# old: %s\n", with_line_ends(chain, ""));
    check_refused(eddy_tls_client_context(OPTIONS(.trust_path = retired)), EINVAL,
                  "has no certificate");
    free_rig(rig);
}

TEST_ONCE(contexts, send_each_issuer_after_its_subject)
{
    struct rig *rig = new_rig(NULL, NULL);
    const struct certificate *upper = CERTIFICATE(.subject = "upper", .is_authority = true);
    const struct certificate *lower =
        CERTIFICATE(.subject = "lower", .is_authority = true, .issuer = upper);
    const struct certificate *leaf =
        CERTIFICATE(.subject = "leaf", .names = LOOPBACK_NAMES, .issuer = lower);
    int leaf_size = (int)(strlen(leaf->chain_text) - strlen(lower->chain_text));
    int lower_size = (int)(strlen(lower->chain_text) - strlen(upper->chain_text));
    check_serves(rig,
                 SOURCE(.chain_file = save_text("%s%.*s%.*s", upper->chain_text, lower_size,
                                                lower->chain_text, leaf_size, leaf->chain_text),
                        .key_text = leaf->key_text));
    STACK_OF(X509) *sent = SSL_get_peer_cert_chain(eddy_tls_ssl(rig->client));
    CHECK_EQ(sk_X509_num(sent), 3);
    for (int i = 1; i < 3; i++)
        CHECK_EQ(X509_NAME_cmp(X509_get_subject_name(sk_X509_value(sent, i)),
                               X509_get_issuer_name(sk_X509_value(sent, i - 1))),
                 0);
    free_rig(rig);
}

TEST_ONCE(contexts, name_what_is_wrong_with_a_file)
{
    const struct certificate *good = loopback_certificate();
    const char *chain = good->chain_file, *key = good->key_file;
    check_refused(eddy_tls_server_context("/no/such.pem", key, NULL), ENOENT, "/no/such.pem");
    check_refused(eddy_tls_server_context(chain, "/no/such.key", NULL), ENOENT, "/no/such.key");
    check_refused(eddy_tls_server_context("/", key, NULL), EISDIR, "can't read /");
    check_refused(eddy_tls_server_context(key, chain, NULL), EINVAL, "has no certificate");
    check_refused(eddy_tls_server_context(save_text("%s", ""), key, NULL), EINVAL,
                  "has no certificate");
    check_refused(eddy_tls_server_context(chain, NULL, NULL), EINVAL, "has no private key");
    check_refused(eddy_tls_server_context(chain, test_authority()->key_file, NULL), EINVAL,
                  "doesn't match the certificate");
    check_refused(eddy_tls_server_context(save_text("%.200s", good->chain_text), key, NULL), EINVAL,
                  "cut short");
    check_refused(eddy_tls_server_context(save_text("%s%.100s%s", good->chain_text,
                                                    good->chain_text, good->chain_text + 164),
                                          key, NULL),
                  EINVAL, "damaged certificate");
    check_refused(eddy_tls_server_context(
                      chain, save_text("%.28s%s", good->key_text, good->key_text + 60), NULL),
                  EINVAL, "damaged private key");
    check_refused(context_from(files_of(CERTIFICATE(.rsa_bits = 1024))), EINVAL, "key too small");

    check_refused(eddy_tls_server_context(chain, good->key_text, NULL), EINVAL, "PEM text");
    CHECK_LACKS(eddy_last_error(), "PRIVATE");
}

static const char *append_bytes(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "ab");
    CHECK(file && fwrite(data, size, 1, file) == 1 && fclose(file) == 0);
    return path;
}

static const char *append_utf16(const char *path, const char *text, bool is_big_endian)
{
    char wide[4096] = {0};
    memcpy(wide, is_big_endian ? "\xfe\xff" : "\xff\xfe", 3);
    size_t size = 2;
    for (; *text; size += 2)
        wide[size + is_big_endian] = *text++;
    return append_bytes(path, wide, size);
}

TEST_ONCE(contexts, load_utf16)
{
    struct rig *rig = new_rig(OPTIONS(.never_resumes = true), NULL);
    const struct certificate *leaf = CERTIFICATE(.subject = "leaf", .names = LOOPBACK_NAMES);
    for (int is_big_endian = 0; is_big_endian < 2; is_big_endian++) {
        const char *path = append_utf16(save_text("%s", ""), "# -----BEGIN\r\n", is_big_endian);
        const char *unmarked = append_bytes(save_text("%s", ""), &"\n\0\n\0\n"[is_big_endian], 4);
        append_utf16(path, with_line_ends(leaf->chain_text, "\r\n"), is_big_endian);
        check_serves(rig, SOURCE(.chain_file = append_utf16(path, leaf->key_text, is_big_endian)));
        check_serves(rig, SOURCE(.chain_file = path, .key_file = append_utf16(
                                                         unmarked, leaf->key_text, is_big_endian)));
    }
    free_rig(rig);
}

TEST_ONCE(contexts, name_a_binary_file)
{
    const struct certificate *good = loopback_certificate();
    unsigned char *der = NULL, *key_der = NULL;
    size_t size = (size_t)i2d_X509(good->x509, &der);
    size_t key_size = (size_t)i2d_PrivateKey(good->key, &key_der);
    const char *chain = append_bytes(save_text("%s", ""), der, size);
    const char *key = append_bytes(save_text("%s", ""), key_der, key_size);
    check_refused(eddy_tls_server_context(chain, good->key_file, NULL), EINVAL, "is DER");
    check_refused(eddy_tls_server_context(good->chain_file, key, NULL), EINVAL, "is DER");
    check_refused(eddy_tls_client_context(OPTIONS(.trust_path = chain)), EINVAL, "is DER");
    setenv("SSL_CERT_FILE", chain, 1);
    check_refused(eddy_tls_client_context(NULL), EINVAL, "is DER");

    /* Files that lie beside the PEM in a folder are no fault, and nor is a NUL at the end. */
    append_bytes(save_text("%s", good->chain_text), "\0\n", 2);
    char folder[256];
    snprintf(folder, sizeof folder, "%s", chain);
    eddy_tls_context *context = eddy_tls_client_context(OPTIONS(.trust_path = dirname(folder)));
    CHECK(context);
    eddy_tls_context_release(context);

    const char *mixed[] = {
        append_bytes(save_text("%s", good->chain_text), der, size),
        append_utf16(save_text("%s", good->chain_text), good->chain_text, false)};
    for (size_t i = 0; i < 2; i++)
        check_refused(eddy_tls_server_context(mixed[i], good->key_file, NULL), EINVAL,
                      "binary data after its PEM");
    OPENSSL_free(der);
    OPENSSL_free(key_der);
}

static const char *old_encrypted_key_file(const struct certificate *certificate)
{
    BIO *memory = BIO_new(BIO_s_mem());
    char *data, password[] = "secret";
    CHECK(PEM_write_bio_PrivateKey_traditional(memory, certificate->key, EVP_aes_128_cbc(), NULL, 0,
                                               NULL, password));
    CHECK_EQ(BIO_write(memory, "", 1), 1);
    BIO_get_mem_data(memory, &data);
    const char *path = save_text("%s", with_line_ends(data, "\r\n"));
    BIO_free(memory);
    return path;
}

TEST_ONCE(contexts, never_prompt_for_a_password)
{
    /* Without a terminal, a prompt would read this. */
    setsid();
    struct pipe_ends input = open_pipe();
    write_text(input.writer, "secret\n");
    CHECK_EQ(dup2(input.reader, STDIN_FILENO), STDIN_FILENO);

    const struct certificate *good = loopback_certificate();
    const char *keys[] = {save_text("%s", encrypted_key_text(good, "secret")),
                          old_encrypted_key_file(good)};
    for (size_t i = 0; i < 2; i++) {
        eddy_tls_certificate source = SOURCE(.chain_file = good->chain_file, .key_file = keys[i]);
        check_refused(context_from(source), EACCES, "no password was given");
        source.password = "guess";
        check_refused(context_from(source), EACCES, "the password is wrong");
        source.password = "secret";
        eddy_tls_context *context = context_from(source);
        CHECK(context);
        eddy_tls_context_release(context);
    }
    CHECK_STR(read_text(input.reader), "secret\n");
}

TEST_ONCE(contexts, do_not_blame_the_password_for_an_old_cipher)
{
    if (EVP_CIPHER_fetch(NULL, "DES-CBC", NULL))
        skip_test("this system's OpenSSL has DES");
    const char *key = save_text("-----BEGIN EC %s-----\nProc-Type: 4,ENCRYPTED\n"
                                "DEK-Info: DES-CBC,0011223344556677\n\nAAAAAAAAAAA=\n"
                                "-----END EC %s-----\n",
                                "PRIVATE KEY", "PRIVATE KEY");
    check_refused(context_from(SOURCE(.chain_file = loopback_certificate()->chain_file,
                                      .key_file = key, .password = "secret")),
                  EINVAL, "legacy provider");
}

static eddy_tls_context *server_with(const eddy_tls_options *options)
{
    const struct certificate *good = loopback_certificate();
    return eddy_tls_server_context(good->chain_file, good->key_file, options);
}

TEST_ONCE(contexts, refuse_bad_options)
{
    char long_name[300] = "";
    memset(long_name, 'a', sizeof long_name - 1);
    eddy_tls_certificate source = files_of(loopback_certificate());
    check_refused(eddy_tls_server_context(NULL, NULL, NULL), EINVAL, "needs a certificate");
    check_refused(context_from(SOURCE(.password = "")), EINVAL, "needs a chain");
    check_refused(context_from((eddy_tls_certificate){0}), EINVAL, "eddy_tls_certificate");
    check_refused(server_with(&(eddy_tls_options){0}), EINVAL, "eddy_tls_options");
    check_refused(server_with(OPTIONS(.certificates = &source, .certificate_count = 1)), EINVAL,
                  "either as files or");
    check_refused(server_with(OPTIONS(.ciphers = "ROT13")), EINVAL, "ROT13");
    check_refused(server_with(OPTIONS(.ciphers = "TLS_ROT13")), EINVAL, "TLS_ROT13");
    check_refused(server_with(OPTIONS(.groups = "P-1")), EINVAL, "P-1");
    check_refused(server_with(OPTIONS(.alpn = long_name)), EINVAL, "ALPN");
    check_refused(server_with(OPTIONS(.handshake_timeout = -1)), EINVAL, "negative");
    check_refused(server_with(OPTIONS(.insecure_skips_verification = true)), EINVAL, "a client");
    check_refused(eddy_tls_client_context(OPTIONS(.trust_path = "/no/such")), ENOENT, "/no/such");
    check_refused(eddy_tls_client_context(OPTIONS(.trust_text = "")), EINVAL, "no certificate");
}

TEST_ONCE(contexts, pass_their_failure_along)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_tls_context *none = eddy_tls_server_context("/no/such.pem", NULL, NULL);
    eddy_server *server = eddy_tls_listen(loop, "0", none, NULL);
    eddy_tls_context_release(none);
    CHECK_EQ(eddy_server_on_connection(server, NULL, NULL), -ENOENT);
    CHECK_CONTAINS(eddy_last_error(), "/no/such.pem");

    none = eddy_tls_client_context(OPTIONS(.trust_path = "/no/roots.pem"));
    CHECK_EQ(eddy_stream_write(eddy_tls_connect(loop, "1", none, NULL, NULL, NULL), "a", 1),
             -ENOENT);
    CHECK_CONTAINS(eddy_last_error(), "/no/roots.pem");

    eddy_tls_context *good = server_with(NULL);
    server = eddy_tls_listen(loop, "no port", good, NULL);
    eddy_tls_context_release(good);
    CHECK_EQ(eddy_server_on_connection(server, NULL, NULL), -EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "no port");
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(contexts, are_for_one_role)
{
    struct rig *rig = new_rig(NULL, NULL);
    CHECK(!eddy_tls_listen(rig->loop, "0", rig->client_context, NULL));
    CHECK_CONTAINS(eddy_last_error(), "eddy_tls_server_context");
    eddy_server *plain = eddy_listen(rig->loop, "0", NULL);
    int port = eddy_server_port(plain);
    CHECK(plain && !eddy_tls_serve(plain, rig->client_context));
    listen_on_loopback(&port);
    CHECK(!eddy_tls_connect(rig->loop, eddy_server_address(rig->listener), rig->server_context,
                            NULL, NULL, NULL));
    CHECK_CONTAINS(eddy_last_error(), "eddy_tls_client_context");
    free_rig(rig);
}

TEST_ONCE(contexts, and_streams_may_be_null)
{
    char text[8] = "full";
    CHECK_EQ(eddy_tls_set_certificates(NULL, NULL, 0), -EINVAL);
    CHECK_EQ(eddy_tls_start_server(NULL, NULL), -EINVAL);
    CHECK_EQ(eddy_tls_start_client(NULL, NULL, NULL, NULL), -EINVAL);
    CHECK_EQ(eddy_tls_peer_subject(NULL, text, sizeof text), -EINVAL);
    CHECK_STR(text, "");
    CHECK(!eddy_tls_context_retain(NULL) && !eddy_tls_ssl_ctx(NULL) && !eddy_tls_ssl(NULL));
    CHECK(!eddy_tls_version(NULL) && !eddy_tls_cipher(NULL) && !eddy_tls_alpn(NULL));
    CHECK(!eddy_tls_server_name(NULL) && !eddy_tls_is_resumed(NULL));
    CHECK(!eddy_tls_peer_certificate(NULL));
}

TEST_ONCE(contexts, trust_a_folder)
{
    char folder[256];
    snprintf(folder, sizeof folder, "%s", loopback_certificate()->key_file);
    struct rig *rig = new_rig(NULL, OPTIONS(.trust_path = dirname(folder)));
    CHECK_OK(try_connection(rig, NULL));
    free_rig(rig);
}

static int try_system_trust(struct rig *rig)
{
    eddy_tls_context *context = rig->client_context = eddy_tls_client_context(NULL);
    CHECK(context);
    int error = try_connection(rig, NULL);
    eddy_tls_context_release(context);
    return error;
}

TEST_ONCE(contexts, follow_the_variables_for_the_systems_store)
{
    struct rig *rig = new_rig(NULL, NULL);
    unsetenv("SSL_CERT_FILE");
    unsetenv("SSL_CERT_DIR");
    CHECK_EQ(try_system_trust(rig), -EACCES);
    setenv("SSL_CERT_FILE", test_authority()->chain_file, 1);
    CHECK_OK(try_system_trust(rig));
    setenv("SSL_CERT_FILE", "/dev/null", 1);
    CHECK_EQ(try_system_trust(rig), -EACCES);

    char folder[256], hashed[300];
    snprintf(folder, sizeof folder, "%s", test_authority()->chain_file);
    setenv("SSL_CERT_DIR", dirname(folder), 1);
    snprintf(hashed, sizeof hashed, "%s/%08lx.0", getenv("SSL_CERT_DIR"),
             X509_subject_name_hash(test_authority()->x509));
    CHECK_OK(symlink(test_authority()->chain_file, hashed));
    CHECK_OK(try_system_trust(rig));
    CHECK_OK(unlink(hashed));

    setenv("SSL_CERT_FILE", "/no/such.pem", 1);
    check_refused(eddy_tls_default_context(), ENOENT, "$SSL_CERT_FILE: can't read /no/such.pem");
    free_rig(rig);
}

static void *get_default(void *arg)
{
    return eddy_tls_default_context();
}

THREADED_TEST_ONCE(contexts, have_one_default)
{
    setenv("SSL_CERT_FILE", test_authority()->chain_file, 1);
    expect_lasting_blocks(1);
    pthread_t other = start_thread(get_default, NULL);
    eddy_tls_context *context = eddy_tls_default_context();
    CHECK(context && join_thread(other) == context);
    CHECK_EQ(SSL_CTX_get_verify_mode(eddy_tls_ssl_ctx(context)), SSL_VERIFY_PEER);
}

TEST_ONCE(excess, an_endless_pem_file_is_read_only_to_the_limit)
{
    const char *key = loopback_certificate()->key_file;
    forget_peak();
    check_refused(eddy_tls_server_context("/dev/zero", key, NULL), EFBIG, "16 MiB");
    check_refused(eddy_tls_client_context(OPTIONS(.trust_path = "/dev/zero")), EFBIG, "16 MiB");
    CHECK_LE(peak_growth(), 49 * MB);
}
