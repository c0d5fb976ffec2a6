#include <errno.h>
#include <iconv.h>

#include "os/native.h"

bool hn_to_utf8(hn_arena *arena, hn_bytes text, hn_encoding encoding, hn_bytes *out)
{
    static const char *const names[] = {"UTF-8", "UTF-16BE", "UTF-16LE", "ISO-8859-1"};
    uint8_t *made = hn_alloc(arena, text.size, 2); /* the most that any encoding grows */
    char *from = (char *)text.data, *to = (char *)made;
    size_t left = text.size, room = 2 * text.size;
    iconv_t converter = iconv_open("UTF-8", names[encoding]);
    if ((intptr_t)converter == -1)
        return false;
    bool is_invalid = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ;
    iconv_close(converter);
    *out = (hn_bytes){made, 2 * text.size - room};
    return !is_invalid;
}
