#include "os/encoding.h"

#include "base/unicode.h"
#include "os/native.h"

static hn_bytes without_mark(hn_bytes text)
{
    bool marked = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0;
    return marked ? (hn_bytes){text.data + 3, text.size - 3} : text;
}

/* UTF-16 begins with its byte order mark, or with the zero half of an ASCII character. */
static hn_encoding encoding_of(hn_bytes file)
{
    if (file.size >= 2 && (memcmp(file.data, "\xFE\xFF", 2) == 0 || file.data[0] == 0))
        return HN_UTF16_BIG;
    if (file.size >= 2 && (memcmp(file.data, "\xFF\xFE", 2) == 0 || file.data[1] == 0))
        return HN_UTF16_LITTLE;
    return hn_utf8_valid_size(file) == file.size ? HN_UTF8 : HN_LATIN1;
}

hn_bytes hn_decode_text(hn_arena *arena, hn_bytes file)
{
    file = without_mark(file);
    hn_encoding encoding = encoding_of(file);
    hn_bytes text;
    return encoding != HN_UTF8 && hn_to_utf8(arena, file, encoding, &text) ? without_mark(text)
                                                                           : file;
}
