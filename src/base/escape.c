#include "base/escape.h"

#include "base/unicode.h"

bool hn_is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

const char *hn_escaped(hn_arena *arena, const char *string)
{
    hn_text text = {.arena = arena};
    for (hn_bytes rest = hn_bytes_of(string); rest.size > 0;) {
        uint32_t code;
        size_t size = hn_utf8_next(rest, &code);
        if (size == 0)
            hn_text_printf(&text, "\\x%02x", rest.data[size++]);
        else if (hn_is_control(code))
            hn_text_printf(&text, code < 0x80 ? "\\x%02x" : "\\u%04x", (unsigned)code);
        else
            hn_text_append(&text, rest.data, size);
        rest = (hn_bytes){rest.data + size, rest.size - size};
    }
    return hn_text_string(&text);
}
