/* Rows of comma-separated values. */
#ifndef HN_VIEWS_CSV_H
#define HN_VIEWS_CSV_H

#include "base/text.h"

typedef struct hn_csv {
    hn_text *out;
    bool in_row;
} hn_csv;

/* Stays text: control codes are escaped, and a spreadsheet finds no formula in it. */
void hn_csv_text(hn_csv *csv, const char *text);

void hn_csv_number(hn_csv *csv, double number);      /* NaN leaves the cell empty */
void hn_csv_digits(hn_csv *csv, const char *number); /* one that hone has spelled itself */
void hn_csv_end_row(hn_csv *csv);

#endif
