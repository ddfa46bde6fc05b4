#include "crypto.h"

#include <eddy/error.h>

#include <errno.h>
#include <stdlib.h>

#if HAVE_LIBCRYPTO
#include <openssl/sha.h>

int eddy_ws_sha1(const char *data, size_t size, unsigned char *digest)
{
    if (SHA1((const unsigned char *)data, size, digest))
        return 0;
    return eddy_fail(ENOTSUP, "WebSocket needs SHA-1, and OpenSSL refuses to compute it");
}
#elif HAVE_LIBMD
#include <sys/types.h>

#include <sha1.h>

int eddy_ws_sha1(const char *data, size_t size, unsigned char *digest)
{
    SHA1_CTX context;
    SHA1Init(&context);
    SHA1Update(&context, (const uint8_t *)data, size);
    SHA1Final(digest, &context);
    return 0;
}
#else
int eddy_ws_sha1(const char *data, size_t size, unsigned char *digest)
{
    (void)data, (void)size, (void)digest;
    return eddy_fail(ENOTSUP, "WebSocket needs SHA-1: eddy was built without OpenSSL or libmd");
}
#endif

#if HAVE_GETRANDOM
#include <sys/random.h>

int eddy_ws_random(void *out, size_t size)
{
    for (size_t at = 0; at < size;) {
        ssize_t count = getrandom((char *)out + at, size - at, 0);
        if (count < 0 && errno != EINTR)
            return eddy_fail_system(errno, "can't get random bytes");
        at += count < 0 ? 0 : (size_t)count;
    }
    return 0;
}
#else
int eddy_ws_random(void *out, size_t size)
{
    arc4random_buf(out, size);
    return 0;
}
#endif
