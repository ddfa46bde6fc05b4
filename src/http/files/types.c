#include "types.h"

#include "../message/syntax.h"

#define TEXT(subtype) "text/" subtype "; charset=utf-8"

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): TEXT() joins strings on purpose. */
static const char *const built_in[] = {
    ".html", TEXT("html"),
    ".css", TEXT("css"),
    ".js", TEXT("javascript"),
    ".png", "image/png",
    ".jpg", "image/jpeg",
    ".svg", "image/svg+xml",
    ".webp", "image/webp",
    ".woff2", "font/woff2",
    ".json", "application/json",
    ".txt", TEXT("plain"),
    ".csv", TEXT("csv"),
    ".htm", TEXT("html"),
    ".ics", TEXT("calendar"),
    ".md", TEXT("markdown"),
    ".mjs", TEXT("javascript"),
    ".vtt", TEXT("vtt"),
    ".avif", "image/avif",
    ".bmp", "image/bmp",
    ".gif", "image/gif",
    ".ico", "image/vnd.microsoft.icon",
    ".jpeg", "image/jpeg",
    ".otf", "font/otf",
    ".ttf", "font/ttf",
    ".woff", "font/woff",
    ".flac", "audio/flac",
    ".m4a", "audio/mp4",
    ".mp3", "audio/mpeg",
    ".ogg", "audio/ogg",
    ".opus", "audio/ogg",
    ".wav", "audio/wav",
    ".mp4", "video/mp4",
    ".webm", "video/webm",
    ".atom", "application/atom+xml",
    ".gz", "application/gzip",
    ".m3u8", "application/vnd.apple.mpegurl",
    ".map", "application/json",
    ".pdf", "application/pdf",
    ".rss", "application/rss+xml",
    ".tar", "application/x-tar",
    ".wasm", "application/wasm",
    ".webmanifest", "application/manifest+json",
    ".xhtml", "application/xhtml+xml",
    ".xml", "application/xml",
    ".zip", "application/zip",
    "", "application/octet-stream",
    NULL,
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */

static const char *look_up(const char *const *pairs, const char *name, size_t size)
{
    for (; pairs && pairs[0]; pairs += 2) {
        size_t ending = strlen(pairs[0]);
        if (!pairs[1] || (ending <= size && eddy_http_equals(name + size - ending, ending, *pairs)))
            return pairs[1];
    }
    return NULL;
}

const char *eddy_http_type_of(const char *name, const char *const *own)
{
    size_t size = strlen(name);
    const char *type = look_up(own, name, size);
    return type ? type : look_up(built_in, name, size);
}
