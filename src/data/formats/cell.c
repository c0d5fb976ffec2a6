#include "data/formats/cell.h"

#include <math.h>

#include "base/number.h"

static const char digits[] = "0123456789";

static bool is_among(const char *word, const char *const *words)
{
    while (*words && !hn_streq_nocase(word, *words))
        words++;
    return *words != NULL;
}

const char *hn_trimmed(hn_arena *arena, const char *cell)
{
    static const char no_break[] = "\xc2\xa0";
    const char *start = NULL, *end = NULL;
    for (; *cell; cell++) {
        if (hn_starts_with(cell, no_break)) {
            cell++;
        } else if (!strchr(" \t", *cell)) {
            start = start ? start : cell;
            end = cell + 1;
        }
    }
    return !start ? "" : *end ? hn_format(arena, "%.*s", (int)(end - start), start) : start;
}

static const char *unsigned_part(const char *text)
{
    return text + (*text == '+' || *text == '-');
}

static hn_spelling spelling_of_word(const char *cell)
{
    static const char *const missing[] = {"", "na", "n/a", "#n/a", "<na>", "null", "none", NULL};
    static const char *const not_finite[] = {"nan", "inf", "infinity", NULL};
    static const char *const truths[] = {"true", "false", NULL};
    return is_among(cell, missing)                     ? HN_MISSING
           : is_among(unsigned_part(cell), not_finite) ? HN_NOT_FINITE
           : is_among(cell, truths)                    ? HN_TRUTH
                                                       : HN_WORDS;
}

hn_spelling hn_cell_spelling(const char *cell)
{
    const char *start = unsigned_part(cell);
    size_t whole = strspn(start, digits), decimals = 0;
    const char *at = start + whole;
    hn_spelling spelling = *at == '.' ? HN_POINT : *at == ',' ? HN_COMMA : HN_DIGITS;
    if (spelling != HN_DIGITS) {
        decimals = strspn(at + 1, digits);
        at += 1 + decimals;
    }
    if (whole + decimals == 0)
        return spelling_of_word(cell);
    if (!*at && spelling == HN_COMMA && decimals == 3 && whole && whole <= 3 && *start != '0')
        return HN_COMMA_OR_1K;
    if ((*at == 'e' || *at == 'E') && strspn(unsigned_part(at + 1), digits)) {
        at = unsigned_part(at + 1);
        at += strspn(at, digits);
        spelling = spelling == HN_DIGITS ? HN_EXPONENT : spelling;
    }
    return *at ? HN_WORDS : spelling;
}

double hn_cell_real(hn_arena *scratch, const char *cell)
{
    hn_spelling spelling = hn_cell_spelling(cell);
    if (spelling == HN_TRUTH)
        return hn_streq_nocase(cell, "true");
    if (spelling == HN_NOT_FINITE && !hn_streq_nocase(unsigned_part(cell), "nan"))
        return *cell == '-' ? -INFINITY : INFINITY;
    if (spelling < HN_DIGITS)
        return NAN;
    if (spelling >= HN_COMMA) {
        char *copy = hn_strdup(scratch, cell);
        copy[strcspn(copy, ",")] = '.';
        cell = copy;
    }
    return hn_real_from_text(scratch, hn_bytes_of(cell), false);
}

bool hn_cell_integer(hn_arena *scratch, const char *cell, int64_t *out)
{
    hn_spelling spelling = hn_cell_spelling(cell);
    if (spelling == HN_DIGITS)
        return hn_read_int(cell, out) != NULL;
    if (spelling < HN_DIGITS || spelling == HN_COMMA_OR_1K)
        return false;
    double value = hn_cell_real(scratch, cell);
    if (value != floor(value) || fabs(value) > 1e15) /* beyond that, digits may have been lost */
        return false;
    *out = (int64_t)value;
    return true;
}

static bool is_small(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

/* Exporters write '_' for whatever a name in a program cannot have. */
static int folded(char letter)
{
    return hn_is_letter(letter) || hn_is_digit(letter) || (letter & 0x80) ? hn_lower(letter) : '_';
}

bool hn_same_title(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (folded(*a) != folded(*b))
            return false;
    return *a == *b;
}

int hn_find_title(hn_strings titles, const char *const *wanted)
{
    for (; *wanted; wanted++)
        for (size_t i = 0; i < titles.count; i++)
            if (hn_same_title(titles.items[i], *wanted))
                return (int)i;
    return -1;
}

int hn_label_column(hn_strings titles)
{
    static const char *const wanted[] = {
        "label",  "labels",  "label_id", "class_id", "class_index", "class",      "classes",
        "target", "targets", "y",        "y_true",   "category",    "class_name", NULL};
    return hn_find_title(titles, wanted);
}

/* "user_id", "Image IDs" or "PassengerId", but not "valid". */
static bool ends_in_id(const char *title)
{
    size_t size = strlen(title);
    size -= size > 0 && folded(title[size - 1]) == 's';
    if (size < 3 || folded(title[size - 2]) != 'i' || folded(title[size - 1]) != 'd')
        return false;
    return folded(title[size - 3]) == '_' || (title[size - 2] == 'I' && is_small(title[size - 3]));
}

hn_column_role hn_title_role(const char *title, bool surely)
{
    static const char *const ids[] = {"id",         "ids",  "idx",       "index",     "indices",
                                      "uid",        "uuid", "guid",      "sample_id", "sample_ids",
                                      "row_id",     "file", "files",     "filename",  "filenames",
                                      "file_name",  "path", "file_path", "paths",     "image",
                                      "image_name", NULL};
    static const char *const maybe_ids[] = {"name", "names", "key", "keys", "row", "sample", NULL};
    static const char *const maybe_labels[] = {"y", "category", NULL};
    if (!*title || hn_streq(title, "#") || hn_starts_with(title, "Unnamed: 0"))
        return HN_ROW_INDEX;
    if (hn_label_column((hn_strings){&title, 1, 1}) == 0)
        return surely && is_among(title, maybe_labels) ? HN_NO_ROLE : HN_ROW_LABEL;
    if (is_among(title, ids) || (!surely && (is_among(title, maybe_ids) || ends_in_id(title))))
        return HN_ROW_ID;
    return HN_NO_ROLE;
}
