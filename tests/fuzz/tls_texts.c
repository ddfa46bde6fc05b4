/* One text, read as a server's address, as protocols for ALPN and as PEM. */
#include "fuzz.h"

#include "tls/names.h"
#include "tls/pem.h"

static void try_destination(const char *text)
{
    struct destination first, again;
    if (eddy_tls_parse_destination(&first, text, NULL)) {
        REQUIRE(errno == EINVAL && !strpbrk(eddy_last_error(), "\r\n"));
        return;
    }
    REQUIRE(*first.name && *first.name != '.' && !strpbrk(first.name, " */[]%\r\n"));
    REQUIRE(first.is_ip_address || !strchr(first.name, ':'));
    REQUIRE(strncmp(first.session_key, first.name, strlen(first.name)) == 0);
    /* A bare port stands for this machine only as an address. */
    if (strcmp(first.name, "127.0.0.1") == 0 && !strchr(text, '.'))
        return;
    REQUIRE(eddy_tls_parse_destination(&again, "unix:path", text) == 0);
    REQUIRE(strcmp(again.name, first.name) == 0);
}

static void try_protocols(const char *text)
{
    struct protocols protocols;
    if (eddy_tls_parse_protocols(&protocols, text))
        return;
    unsigned at = 0;
    for (; at < protocols.size; at += 1U + protocols.bytes[at])
        REQUIRE(protocols.bytes[at]);
    REQUIRE(at == protocols.size);
}

static void try_pem(const char *text)
{
    struct pem pem;
    if (eddy_tls_pem_open(&pem, NULL, text, "text") == 0) {
        REQUIRE(strlen(pem.text) == pem.size);
        bool may_have_comments = strpbrk(text, "#;") || strstr(text, "//");
        REQUIRE(strstr(text, "-----BEGIN ") ? pem.size || may_have_comments : !pem.size);
        STACK_OF(X509) *found = sk_X509_new_null();
        int error = eddy_tls_pem_certificates(&pem, found);
        REQUIRE(error == 0 || error == -EINVAL);
        sk_X509_pop_free(found, X509_free);
    }
    eddy_tls_pem_close(&pem);
}

void try_input(const char *text, size_t size)
{
    try_destination(text);
    try_protocols(text);
    try_pem(text);
}
