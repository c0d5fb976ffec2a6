#include "format/text_file.h"

#include "format/recognize.h"
#include "os/encoding.h"

hone_status hn_data_text(hn_arena *arena, hn_bytes file, const char **out, hone_error *err)
{
    const char *foreign = hn_explain_foreign_data(file);
    if (foreign)
        return hn_fail(err, HONE_ERROR_DATA, "%s", foreign);
    hn_bytes text = hn_decode_text(arena, file);
    if (text.size && text.data[text.size - 1] == 0x1a) /* Windows' copy ends a file so */
        text.size--;
    *out = hn_string_from(arena, text);
    size_t size = strcspn(*out, "\x1a");
    if (size < text.size)
        return hn_fail(
            err, HONE_ERROR_DATA,
            "line %zu has %s, which text cannot; delete it, or save binary data with numpy.save",
            hn_count_lines(*out, size) + 1, (*out)[size] ? "a Ctrl-Z" : "a zero byte");
    return HONE_OK;
}

size_t hn_count_lines(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
    return count;
}
