/* A file of labels or of class names, in any encoding. */
#include "../fuzz.h"
#include "base/unicode.h"
#include "data/class_names.h"
#include "data/label_text.h"

const bool fuzz_reads_words = true;

void fuzz(hn_arena *arena, hn_bytes input)
{
    hn_bytes decoded = hn_decode_text(arena, input);
    const char *text = hn_string_from(arena, decoded);
    (void)hn_class_lines_read(arena, text);
    hn_strings names;
    (void)hn_class_names_read(arena, fuzz_file(arena, "classes", input), &names, NULL);
    hn_label_rows rows;
    if (hn_label_rows_read(arena, text, &rows, NULL) != HONE_OK)
        return;
    for (size_t i = 0; i < rows.count; i++) {
        int64_t number;
        fuzz_require(rows.items[i].label != NULL, "each row has a label", text);
        (void)hn_label_number(arena, rows.items[i].label, &number);
    }
}
