#include "wire.h"

#include <string.h>

static int read_input(BIO *bio, char *room, size_t size, size_t *count)
{
    struct wire *wire = BIO_get_data(bio);
    *count = size < wire->input_size ? size : wire->input_size;
    /* A flag left from the last wait would make SSL_get_error() report another. */
    BIO_clear_retry_flags(bio);
    if (!*count) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(room, wire->input, *count);
    wire->input += *count;
    wire->input_size -= *count;
    return 1;
}

/* A stream that refuses a write has ended or failed, and says so itself. */
static int write_output(BIO *bio, const char *data, size_t size, size_t *count)
{
    struct wire *wire = BIO_get_data(bio);
    wire->has_written = true;
    eddy_stream_write(wire->below, data, size);
    *count = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *eddy_tls_wire_method_new(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "eddy stream");
    if (method) {
        BIO_meth_set_read_ex(method, read_input);
        BIO_meth_set_write_ex(method, write_output);
        BIO_meth_set_ctrl(method, control);
    }
    return method;
}

bool eddy_tls_wire_attach(struct wire *wire, SSL *ssl, const BIO_METHOD *method)
{
    BIO *bio = BIO_new(method);
    if (!bio)
        return false;
    BIO_set_data(bio, wire);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    return true;
}
