#include "base/unicode.h"

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, PAST_SURROGATES = 0xE000 };

/* The first code point that needs so many bytes. */
static const uint32_t first_of_size[] = {0, 0, 0x80, 0x800, 0x10000, 0x110000};

static bool is_surrogate(uint32_t code)
{
    return code >= HIGH_SURROGATE && code < PAST_SURROGATES;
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

static void append_utf8(hn_text *text, uint32_t code)
{
    uint8_t bytes[4];
    hn_text_append(text, bytes, hn_utf8_encode(code, bytes));
}

/* `high` is the place, 0 or 1, of each unit's more significant byte. */
static void append_utf16(hn_text *text, hn_bytes file, size_t high)
{
    for (size_t at = 0; at + 2 <= file.size; at += 2) {
        uint32_t code = (uint32_t)file.data[at + high] << 8 | file.data[at + 1 - high];
        if ((code & 0xFC00) == HIGH_SURROGATE && at + 4 <= file.size) {
            uint32_t low = (uint32_t)file.data[at + 2 + high] << 8 | file.data[at + 3 - high];
            if ((low & 0xFC00) == LOW_SURROGATE) {
                code = 0x10000 + ((code - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
                at += 2;
            }
        }
        append_utf8(text, code);
    }
}

static hn_bytes without_mark(hn_bytes text)
{
    bool marked = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0;
    return marked ? (hn_bytes){text.data + 3, text.size - 3} : text;
}

hn_bytes hn_decode_text(hn_arena *arena, hn_bytes file)
{
    hn_text text = {.arena = arena};
    /* Without a mark, UTF-16 shows itself by the zero half of an ASCII character. */
    if (file.size >= 2 && (memcmp(file.data, "\xFE\xFF", 2) == 0 || file.data[0] == 0)) {
        append_utf16(&text, file, 0);
    } else if (file.size >= 2 && (memcmp(file.data, "\xFF\xFE", 2) == 0 || file.data[1] == 0)) {
        append_utf16(&text, file, 1);
    } else if (hn_utf8_valid_size(file) == file.size) {
        return without_mark(file);
    } else {
        file = without_mark(file);
        for (size_t i = 0; i < file.size; i++)
            append_utf8(&text, file.data[i]);
    }
    return without_mark((hn_bytes){(const uint8_t *)hn_text_string(&text), text.size});
}
