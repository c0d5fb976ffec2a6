#include "base/unicode.h"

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
