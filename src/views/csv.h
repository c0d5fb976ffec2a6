/* Rows of comma-separated values. */
#ifndef HN_VIEWS_CSV_H
#define HN_VIEWS_CSV_H

#include "base/document.h"

typedef struct hn_csv {
    hn_text *out;
    bool in_row;
} hn_csv;

/* Stays text: control codes are escaped, and a spreadsheet finds no formula in it. */
void hn_csv_text(hn_csv *csv, const char *text);

void hn_csv_number(hn_csv *csv, double number);      /* NaN leaves the cell empty */
void hn_csv_digits(hn_csv *csv, const char *number); /* one that hone has spelled itself */
void hn_csv_end_row(hn_csv *csv);

/* A column is "title=path", or only the path of a member, whose last key is then the title. */
const char *hn_column_title(const hn_text *out, const char *column);
const json_t *hn_column_value(const json_t *record, const char *column);

/* A cell for each column, up to a NULL. Without a record, their titles. */
void hn_csv_columns(hn_csv *csv, const json_t *record, const char *const *columns);

#endif
