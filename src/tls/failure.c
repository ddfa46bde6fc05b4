#include "failure.h"

#include <openssl/err.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

struct cause {
    bool is_memory;
    /* The last of libssl's own reasons. */
    int reason;
    const char *text;
};

static struct cause take_cause(void)
{
    struct cause cause = {.text = "OpenSSL gives no reason"};
    for (unsigned long code; (code = ERR_get_error());) {
        const char *text = ERR_reason_error_string(code);
        bool is_ssl = ERR_GET_LIB(code) == ERR_LIB_SSL;
        cause.is_memory = cause.is_memory || ERR_GET_REASON(code) == ERR_R_MALLOC_FAILURE;
        if (is_ssl)
            cause.reason = ERR_GET_REASON(code);
        if (text && (is_ssl || !cause.reason))
            cause.text = text;
    }
    return cause;
}

int eddy_tls_fail_memory(void)
{
    ERR_clear_error();
    return eddy_fail(ENOMEM, "out of memory in OpenSSL");
}

int eddy_tls_fail(int error, const char *format, ...)
{
    struct cause cause = take_cause();
    if (cause.is_memory)
        return eddy_tls_fail_memory();
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return eddy_fail(error, "%s: %s", message, cause.text);
}

static bool lists_no_names(const SSL *ssl)
{
    const X509 *leaf = sk_X509_value(SSL_get0_verified_chain(ssl), 0);
    return leaf && X509_get_ext_by_NID(leaf, NID_subject_alt_name, -1) < 0;
}

static const char *describe_verdict(const SSL *ssl)
{
    static const char nameless[] = "it has no subjectAltName, and a common name doesn't count";
    long verdict = SSL_get_verify_result(ssl);
    switch (verdict) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return "it, or one in its chain, has expired";
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return "it, or one in its chain, isn't valid yet";
    case X509_V_ERR_HOSTNAME_MISMATCH:
        return lists_no_names(ssl) ? nameless : "it is for another name";
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return lists_no_names(ssl) ? nameless : "it is for another address";
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
        return "it is self-signed, and isn't trusted";
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
        return "it comes from an unknown issuer";
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
        return "it comes from an unknown issuer, or lacks an intermediate";
    default:
        return X509_verify_cert_error_string(verdict);
    }
}

static const char *describe_refusal(int reason)
{
    switch (reason - SSL_AD_REASON_OFFSET) {
    case SSL_AD_CERTIFICATE_REQUIRED:
        return "requires a certificate";
    case SSL_AD_CERTIFICATE_EXPIRED:
        return "refused our certificate as expired";
    case SSL_AD_UNKNOWN_CA:
        return "refused our certificate as coming from an unknown issuer";
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_REVOKED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_ACCESS_DENIED:
        return "refused our certificate";
    default:
        return reason == SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE ? "has no certificate" : NULL;
    }
}

static const char *describe_mismatch(int reason)
{
    switch (reason) {
    case SSL_R_HTTP_REQUEST:
    case SSL_R_HTTPS_PROXY_REQUEST:
        return "sent plain HTTP to a TLS port";
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_UNKNOWN_PROTOCOL:
        return "sent something that isn't TLS";
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
        return "has no version of TLS in common with us";
    case SSL_R_NO_SHARED_CIPHER:
        return "has no cipher in common with us";
    case SSL_R_NO_SHARED_GROUPS:
    case SSL_R_NO_SUITABLE_KEY_SHARE:
        return "has no group in common with us";
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_AD_REASON_OFFSET + SSL_AD_NO_APPLICATION_PROTOCOL:
        return "has no ALPN protocol in common with us";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
        return "refused the handshake, for want of a common cipher or group, or of a certificate";
    default:
        return NULL;
    }
}

int eddy_tls_fail_connection(const SSL *ssl, const char *name)
{
    struct cause cause = take_cause();
    const char *peer = name ? name : "the client", *words;
    if (cause.is_memory)
        return eddy_tls_fail_memory();
    if (cause.reason == SSL_R_CERTIFICATE_VERIFY_FAILED)
        return eddy_fail(EACCES, "the certificate of %s is refused: %s", peer,
                         describe_verdict(ssl));
    if ((words = describe_refusal(cause.reason)))
        return eddy_fail(EACCES, "%s %s", peer, words);
    if ((words = describe_mismatch(cause.reason)))
        return eddy_fail(EPROTO, "%s %s", peer, words);
    return eddy_fail(EPROTO, "TLS with %s failed: %s", peer, cause.text);
}
