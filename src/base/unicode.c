#include "base/unicode.h"

#include <errno.h>
#include <iconv.h>

/* The first code point that needs so many bytes. */
static const uint32_t first_of_size[] = {0, 0, 0x80, 0x800, 0x10000, 0x110000};

static bool is_surrogate(uint32_t code)
{
    return code >= 0xD800 && code <= 0xDFFF;
}

size_t hn_utf8_next(hn_bytes bytes, uint32_t *code_point)
{
    *code_point = bytes.size ? bytes.data[0] : 0;
    if (*code_point < 0x80)
        return bytes.size ? 1 : 0;
    size_t size = *code_point >= 0xF0 ? 4 : *code_point >= 0xE0 ? 3 : 2;
    if (*code_point < 0xC0 || *code_point >= 0xF8 || size > bytes.size)
        return 0;
    uint32_t code = *code_point & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes.data[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes.data[i] & 0x3FU);
    }
    if (code < first_of_size[size] || code >= first_of_size[5] || is_surrogate(code))
        return 0;
    *code_point = code;
    return size;
}

size_t hn_utf8_valid_size(hn_bytes bytes)
{
    for (size_t at = 0;;) {
        uint32_t code;
        size_t size = hn_utf8_next((hn_bytes){bytes.data + at, bytes.size - at}, &code);
        if (size == 0)
            return at;
        at += size;
    }
}

size_t hn_utf8_encode(uint32_t code, uint8_t out[4])
{
    enum { REPLACEMENT = 0xFFFD };
    if (is_surrogate(code) || code >= first_of_size[5])
        code = REPLACEMENT;
    size_t size = 1;
    while (size < 4 && code >= first_of_size[size + 1])
        size++;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (uint8_t)(0x80 | (code & 0x3F));
    out[0] = (uint8_t)(size == 1 ? code : 0xFF00U >> size | code);
    return size;
}

static hn_bytes without_mark(hn_bytes text)
{
    bool marked = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0;
    return marked ? (hn_bytes){text.data + 3, text.size - 3} : text;
}

/* UTF-16 begins with its byte order mark, or with the zero half of an ASCII character. */
static const char *encoding_of(hn_bytes file)
{
    if (file.size >= 2 && (memcmp(file.data, "\xFE\xFF", 2) == 0 || file.data[0] == 0))
        return "UTF-16BE";
    if (file.size >= 2 && (memcmp(file.data, "\xFF\xFE", 2) == 0 || file.data[1] == 0))
        return "UTF-16LE";
    return hn_utf8_valid_size(file) == file.size ? "UTF-8" : "ISO-8859-1";
}

hn_bytes hn_decode_text(hn_arena *arena, hn_bytes file)
{
    file = without_mark(file);
    const char *encoding = encoding_of(file);
    if (hn_streq(encoding, "UTF-8"))
        return file;
    uint8_t *text = hn_alloc(arena, file.size, 2); /* the most that either encoding grows */
    char *in = (char *)file.data, *out = (char *)text;
    size_t left = file.size, room = 2 * file.size;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return file;
    bool is_invalid = iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ;
    iconv_close(converter);
    return is_invalid ? file : without_mark((hn_bytes){text, 2 * file.size - room});
}
