/* What the text in a table's cell means: as a number, or as the title of a column. */
#ifndef HN_DATA_FORMATS_CELL_H
#define HN_DATA_FORMATS_CELL_H

#include "os/path.h"

typedef enum hn_spelling {
    HN_WORDS,       /* no number */
    HN_MISSING,     /* nothing, "NA", "null" */
    HN_NOT_FINITE,  /* "nan", "-inf" */
    HN_TRUTH,       /* "True", "FALSE" */
    HN_DIGITS,      /* "-12" */
    HN_EXPONENT,    /* "1e5" */
    HN_POINT,       /* "1.5", "1.5e3" */
    HN_COMMA,       /* "1,5" */
    HN_COMMA_OR_1K, /* "1,500", whose comma may set off thousands */
} hn_spelling;

hn_spelling hn_cell_spelling(const char *cell);

/* A comma is a decimal one. NaN for words and for a missing value. */
double hn_cell_real(hn_arena *scratch, const char *cell);

/* Whether it spells a whole number, be it as "7", "7.0", "7,0" or "7e+00". */
bool hn_cell_integer(hn_arena *scratch, const char *cell, int64_t *out);

/* Without the blanks around it. Pasted cells often end in a no-break space, which is one too. */
const char *hn_trimmed(hn_arena *arena, const char *cell);

/* Whether they differ only in case, and in which sign stands between their words. */
bool hn_same_title(const char *a, const char *b);

/* The place of the first of the `wanted` titles that is there, or -1. `wanted` ends with NULL. */
int hn_find_title(hn_strings titles, const char *const *wanted);

/* The place of the title that is most likely that of the labels, or -1. */
int hn_label_column(hn_strings titles);

/* What a column of that title is, unless it is a feature. */
typedef enum hn_column_role {
    HN_NO_ROLE,
    HN_ROW_INDEX, /* what pandas writes without a title */
    HN_ROW_ID,
    HN_ROW_LABEL
} hn_column_role;

/* With `surely`, a title that features have too, such as "y" or "user_id", has no role. */
hn_column_role hn_title_role(const char *title, bool surely);

#endif
