#include "pem.h"

#include "failure.h"

#include "base/descriptor.h"

#include <eddy/memory.h>

#include <openssl/err.h>
#include <openssl/pem.h>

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
    static const char blanks_and_byte_order_mark[] = " \t\r\n\xef\xbb\xbf";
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
        error = tidy(pem, file.text ? file.text : "");
    eddy_tls_pem_close(&file);
    return error;
}

void eddy_tls_pem_close(struct pem *pem)
{
    wipe(pem->text, pem->size);
    pem->text = NULL;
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

int eddy_tls_pem_key(const struct pem *pem, const char *password, EVP_PKEY **key)
{
    if (!strstr(pem->text, "PRIVATE KEY-----"))
        return eddy_fail(EINVAL, "%s has no private key in PEM", pem->label);
    ERR_clear_error();
    BIO *input = BIO_new_mem_buf(pem->text, (int)pem->size);
    if (!input)
        return eddy_tls_fail_memory();
    struct prompt prompt = {.password = password};
    *key = PEM_read_bio_PrivateKey(input, NULL, give_password, &prompt);
    BIO_free(input);
    if (!*key && !prompt.was_asked)
        return eddy_tls_fail(EINVAL, "%s has a damaged private key", pem->label);
    ERR_clear_error();
    if (*key)
        return 0;
    return eddy_fail(EACCES, "the key in %s is encrypted, and %s", pem->label,
                     password ? "the password is wrong" : "no password was given");
}
