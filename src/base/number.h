/* Numbers to and from decimal text, whatever the host program's locale. */
#ifndef HN_BASE_NUMBER_H
#define HN_BASE_NUMBER_H

#include "base/text.h"

/* Each reads a decimal with an optional sign from the start of `text`, and returns what follows.
 * NULL if there is none, or if it overflows. Neither takes a leading space, hex, inf or nan. A real
 * may have a point and an exponent, as in .5 and 1e-3, and is rounded once, to nearest. */
const char *hn_read_int(const char *text, int64_t *out);
const char *hn_read_real(const char *text, double *out);

/* The integer that `text` starts with after any spaces, or 0 if there is none. Accepts NULL. */
int64_t hn_leading_int(const char *text);

/* The shortest text that reads back as the same number, such as 0.1 or 1e-07. A subnormal number
 * has up to 15 digits even where fewer would do. */
const char *hn_show_real(hn_arena *arena, double value);

/* For a caller that has found the number's end itself. `single` means float rather than double.
 * Too large a number gives an infinity. */
double hn_real_from_text(hn_arena *scratch, hn_bytes decimal, bool single);

/* Appends what hn_show_real() gives, or with `single` the same for a float. */
void hn_real_print(hn_text *text, double value, bool single);

#endif
