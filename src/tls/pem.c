#include "pem.h"

#include "failure.h"

#include "base/descriptor.h"

#include <eddy/memory.h>

#include <openssl/err.h>
#include <openssl/pem.h>

#include <limits.h>
#include <stdbool.h>
#include <string.h>

enum {
    LARGEST_FILE = 16 * 1024 * 1024,
    FIRST_ROOM = 8192,
    BASE64_WIDTH = 64,
};

static const char dashes[] = "-----", begin_mark[] = "-----BEGIN ", end_mark[] = "-----END ";

/* Any of these may have held a key. */
static void wipe(char *text, size_t size)
{
    if (text)
        OPENSSL_cleanse(text, size);
    eddy_free(text);
}

static int read_all(int fd, struct pem *file)
{
    for (size_t room = 0;;) {
        if (file->size > LARGEST_FILE)
            return eddy_fail(EFBIG, "can't read %s: it has more than 16 MiB", file->label);
        if (file->size == room) {
            room = room ? 2 * room : FIRST_ROOM;
            char *larger = eddy_alloc(room + 1);
            if (!larger)
                return -ENOMEM;
            if (file->text)
                memcpy(larger, file->text, file->size);
            wipe(file->text, file->size);
            file->text = larger;
        }
        ssize_t count = read(fd, file->text + file->size, room - file->size);
        if (count == 0)
            return 0;
        if (count > 0)
            file->size += (size_t)count;
        else if (errno != EINTR)
            return eddy_fail_system(errno, "can't read %s", file->label);
    }
}

static int read_file(const char *path, struct pem *file)
{
    if (strstr(path, begin_mark))
        return eddy_fail(EINVAL, "PEM text was given in place of a file's name");
    int fd = fd_off_stdio(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (fd < 0)
        return eddy_fail_system(errno, "can't read %s", path);
    int error = read_all(fd, file);
    close(fd);
    return error;
}

static void append(struct pem *pem, const char *text, size_t size)
{
    memcpy(pem->text + pem->size, text, size);
    pem->size += size;
}

static void append_line(struct pem *pem, const char *text, const char *end)
{
    append(pem, text, (size_t)(end - text));
    append(pem, "\n", 1);
}

/* Only an encrypted key of the old kind has these. Returns where they end. */
static const char *copy_headers(struct pem *pem, const char *at, const char *end)
{
    for (bool has_any = false;; has_any = true) {
        at += strspn(at, " \t\r\n");
        if (strncmp(at, "Proc-Type:", 10) != 0 && strncmp(at, "DEK-Info:", 9) != 0) {
            append(pem, "\n", has_any);
            return at;
        }
        const char *line_end = at;
        while (line_end < end && *line_end != '\r' && *line_end != '\n')
            line_end++;
        append_line(pem, at, line_end);
        at = line_end;
    }
}

/* Text that has been through JSON or a shell may have its line ends as escapes. */
static bool is_escaped_line_end(const char *at)
{
    return *at == '\\' && (at[1] == 'n' || at[1] == 'r');
}

static void copy_base64(struct pem *pem, const char *at, const char *end)
{
    size_t column = 0;
    for (; at < end; at++) {
        if (is_escaped_line_end(at)) {
            at++;
        } else if (!strchr(" \t\r\n", *at)) {
            append(pem, at, 1);
            append(pem, "\n", ++column % BASE64_WIDTH == 0);
        }
    }
    append(pem, "\n", column % BASE64_WIDTH != 0);
}

/* Returns the next BEGIN mark that isn't commented out, or NULL. */
static const char *next_block(const char *at)
{
    static const char blanks_and_byte_order_mark[] = " \t\r\n\xef\xbb\xbf\xfe\xff";
    while (*(at += strspn(at, blanks_and_byte_order_mark))) {
        bool is_comment = *at == '#' || *at == ';' || strncmp(at, "//", 2) == 0;
        for (; !strchr("\r\n", *at) && !is_escaped_line_end(at); at++)
            if (!is_comment && strncmp(at, begin_mark, strlen(begin_mark)) == 0)
                return at;
        if (is_escaped_line_end(at))
            at += 2;
    }
    return NULL;
}

static const char *after_mark(const char *mark)
{
    const char *close = mark ? strstr(mark + strlen(dashes), dashes) : NULL;
    return close ? close + strlen(dashes) : NULL;
}

/*
 * OpenSSL wants each mark at the start of a line, and silently skips a block that is indented,
 * follows another with no line end, or has lines that end in CR. So the blocks are laid out anew.
 */
static int tidy(struct pem *pem, const char *text)
{
    pem->text = eddy_resize(NULL, 2, strlen(text) + 1);
    if (!pem->text)
        return -ENOMEM;
    while ((text = next_block(text))) {
        const char *body = after_mark(text), *end = body ? strstr(body, dashes) : NULL;
        const char *rest = after_mark(end);
        if (!rest || strncmp(end, end_mark, strlen(end_mark)) != 0)
            return eddy_fail(EINVAL, "%s is cut short: a BEGIN line has no END line", pem->label);
        append_line(pem, text, body);
        copy_base64(pem, copy_headers(pem, body, end), end);
        append_line(pem, end, rest);
        text = rest;
    }
    pem->text[pem->size] = '\0';
    return 0;
}

/* It has a byte order mark, or else every other byte is NUL. */
static bool starts_as_utf16(const struct pem *file)
{
    const char *text = file->text;
    return file->size >= 4 &&
           (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
            (!text[0] != !text[1] && !text[1] != !text[2] && !text[2] != !text[3]));
}

/* Windows often saves text as UTF-16. Without its NULs, PEM is ASCII again. */
static void narrow_utf16(struct pem *file)
{
    char *text = file->text;
    size_t size = 0;
    for (size_t i = 0; i < file->size; i++)
        if (text[i])
            text[size++] = text[i];
    memset(text + size, 0, file->size - size);
}

static bool has_more_after_nul(const struct pem *file)
{
    for (size_t i = strlen(file->text); i < file->size; i++)
        if (!strchr(" \t\r\n", file->text[i]))
            return true;
    return false;
}

/* A SEQUENCE that is long, or a short one that opens with a key's version. */
static bool starts_as_der(const struct pem *file)
{
    const unsigned char *bytes = (const unsigned char *)file->text;
    return file->size > 2 && bytes[0] == (V_ASN1_SEQUENCE | V_ASN1_CONSTRUCTED) &&
           (bytes[1] > SCHAR_MAX || bytes[2] == V_ASN1_INTEGER);
}

static int take_file(struct pem *pem, struct pem *file)
{
    if (starts_as_utf16(file))
        narrow_utf16(file);
    int error = tidy(pem, file->text);
    pem->is_der = !pem->size && starts_as_der(file);
    /* That is often an intermediate, and only the peers would find out that it is missing. */
    if (!error && pem->size && has_more_after_nul(file))
        return eddy_fail(EINVAL, "%s has binary data after its PEM, such as DER or UTF-16",
                         pem->label);
    return error;
}

int eddy_tls_pem_open(struct pem *pem, const char *path, const char *text, const char *text_label)
{
    *pem = (struct pem){.label = path ? path : text_label};
    if (!path && strlen(text) > LARGEST_FILE)
        return eddy_fail(EFBIG, "%s has more than 16 MiB", text_label);
    if (!path)
        return tidy(pem, text);
    struct pem file = {.label = path};
    int error = read_file(path, &file);
    if (!error)
        error = file.text ? take_file(pem, &file) : tidy(pem, "");
    eddy_tls_pem_close(&file);
    return error;
}

void eddy_tls_pem_close(struct pem *pem)
{
    wipe(pem->text, pem->size);
    pem->text = NULL;
}

int eddy_tls_pem_fail_without(const struct pem *pem, const char *kind)
{
    if (pem->is_der)
        return eddy_fail(EINVAL,
                         "%s is DER, not PEM: convert it with `openssl x509`, `pkey` or `pkcs12`",
                         pem->label);
    return eddy_fail(EINVAL, "%s has no %s in PEM", pem->label, kind);
}

struct prompt {
    const char *password;
    bool was_asked;
};

/* Without a callback, OpenSSL would ask on the terminal. */
static int give_password(char *room, int size, int is_writing, void *arg)
{
    (void)is_writing;
    struct prompt *prompt = arg;
    prompt->was_asked = true;
    size_t length = prompt->password ? strlen(prompt->password) : SIZE_MAX;
    if (!prompt->password || length > (size_t)size)
        return -1;
    memcpy(room, prompt->password, length);
    return (int)length;
}

int eddy_tls_pem_certificates(const struct pem *pem, STACK_OF(X509) * found)
{
    ERR_clear_error();
    BIO *input = BIO_new_mem_buf(pem->text, (int)pem->size);
    if (!input)
        return eddy_tls_fail_memory();
    struct prompt prompt = {0};
    X509 *next;
    do
        next = PEM_read_bio_X509_AUX(input, NULL, give_password, &prompt);
    while (next && sk_X509_push(found, next));
    BIO_free(input);
    if (next) {
        X509_free(next);
        return eddy_tls_fail_memory();
    }
    unsigned long last = ERR_peek_last_error();
    if (ERR_GET_LIB(last) != ERR_LIB_PEM || ERR_GET_REASON(last) != PEM_R_NO_START_LINE)
        return eddy_tls_fail(EINVAL, "%s has a damaged certificate", pem->label);
    ERR_clear_error();
    return 0;
}

/* OpenSSL 3 keeps ciphers such as DES and RC2 in a provider that it doesn't load by default. */
static bool lacks_cipher(void)
{
    for (unsigned long code; (code = ERR_get_error());)
        if (ERR_GET_LIB(code) == ERR_LIB_EVP && ERR_GET_REASON(code) == ERR_R_UNSUPPORTED)
            return true;
    return false;
}

int eddy_tls_pem_key(const struct pem *pem, const char *password, EVP_PKEY **key)
{
    if (!strstr(pem->text, "PRIVATE KEY-----"))
        return eddy_tls_pem_fail_without(pem, "private key");
    ERR_clear_error();
    BIO *input = BIO_new_mem_buf(pem->text, (int)pem->size);
    if (!input)
        return eddy_tls_fail_memory();
    struct prompt prompt = {.password = password};
    *key = PEM_read_bio_PrivateKey(input, NULL, give_password, &prompt);
    BIO_free(input);
    if (!*key && !prompt.was_asked)
        return eddy_tls_fail(EINVAL, "%s has a damaged private key", pem->label);
    bool is_too_old = !*key && lacks_cipher();
    ERR_clear_error();
    if (*key)
        return 0;
    if (is_too_old)
        return eddy_fail(
            EINVAL, "the key in %s is encrypted with a cipher that needs OpenSSL's legacy provider",
            pem->label);
    return eddy_fail(EACCES, "the key in %s is encrypted, and %s", pem->label,
                     password ? "the password is wrong" : "no password was given");
}
