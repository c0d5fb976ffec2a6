#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_SIZE = 64, EXPONENT_ROOM = 24 };

static double convert(const char *number, bool single)
{
    return single ? strtof(number, NULL) : strtod(number, NULL);
}

/* Saturates far beyond the range of a double. */
static long long read_exponent(hn_bytes digits)
{
    long long exponent = 0;
    for (size_t i = 0; i < digits.size && exponent < INT32_MAX; i++)
        if (digits.data[i] >= '0' && digits.data[i] <= '9')
            exponent = exponent * 10 + (digits.data[i] - '0');
    return memchr(digits.data, '-', digits.size) ? -exponent : exponent;
}

/* Only the decimal point depends on the locale, so 1.25 is converted as 125e-2. */
double hn_real_from_text(hn_arena *scratch, hn_bytes decimal, bool single)
{
    char buffer[BUFFER_SIZE];
    size_t room = decimal.size + EXPONENT_ROOM, size = 0, at = 0;
    char *number = room <= sizeof buffer ? buffer : HN_ARRAY(scratch, char, room);
    long long decimals = 0;
    for (bool past_point = false; at < decimal.size && (decimal.data[at] | 0x20) != 'e'; at++) {
        if (decimal.data[at] == '.') {
            past_point = true;
        } else {
            number[size++] = (char)decimal.data[at];
            decimals += past_point;
        }
    }
    long long exponent = read_exponent((hn_bytes){decimal.data + at, decimal.size - at});
    snprintf(number + size, EXPONENT_ROOM, "e%lld", exponent - decimals);
    return convert(number, single);
}

void hn_real_print(hn_text *text, double value, bool single)
{
    if (!isfinite(value)) {
        hn_text_printf(text, "%s%s", signbit(value) ? "-" : "", isnan(value) ? "nan" : "inf");
        return;
    }
    char number[BUFFER_SIZE];
    int digits = single ? FLT_DIG : DBL_DIG;
    do
        snprintf(number, sizeof number, "%.*g", digits, value);
    while (convert(number, single) != value && digits++ < DBL_DECIMAL_DIG);

    size_t whole = strspn(number, "+-e0123456789");
    hn_text_append(text, number, whole);
    if (number[whole]) { /* the locale's point, which may take several bytes */
        hn_text_add(text, ".");
        hn_text_add(text, number + whole + strcspn(number + whole, "0123456789"));
    }
}
