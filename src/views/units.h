/* Figures as people read them. The strings live in the text's arena. */
#ifndef HN_VIEWS_UNITS_H
#define HN_VIEWS_UNITS_H

#include "base/text.h"

const char *hn_show_count(const hn_text *out, int64_t count);                /* "22,713,216" */
const char *hn_show_plural(const hn_text *out, int64_t n, const char *noun); /* "2 nodes" */
const char *hn_show_percent(const hn_text *out, double part, double whole);  /* "12.5%", "<0.1%" */

/* Shows a quantity with its unit, or "-" for NaN. */
typedef const char *hn_unit(const hn_text *out, double value);

hn_unit hn_show_whole;        /* "1,024" */
hn_unit hn_show_large;        /* "3.63 G" */
hn_unit hn_show_bytes;        /* "90.4 MB" */
hn_unit hn_show_milliseconds; /* "1.25 ms", "31 us" */
hn_unit hn_show_rounded;      /* three digits */
hn_unit hn_show_cosine;       /* never rounded up */
hn_unit hn_show_decibels;     /* "41.3 dB" */
hn_unit hn_show_share;        /* "12.5%" for 0.125 */

#endif
