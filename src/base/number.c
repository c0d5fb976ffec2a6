#include "base/number.h"

#include <errno.h>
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
        if (hn_is_digit(digits.data[i]))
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

static size_t count_sign(const char *text)
{
    return *text == '-' || *text == '+';
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

const char *hn_read_int(const char *text, int64_t *out)
{
    if (!count_digits(text + count_sign(text)))
        return NULL;
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return errno == ERANGE ? NULL : end;
}

int64_t hn_leading_int(const char *text)
{
    int64_t number;
    return text && hn_read_int(text + strspn(text, " "), &number) ? number : 0;
}

const char *hn_read_real(const char *text, double *out)
{
    const char *start = text + count_sign(text), *end = start + count_digits(start);
    if (!count_digits(start + (*start == '.')))
        return NULL;
    if (*end == '.')
        end += 1 + count_digits(end + 1);
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + count_sign(end + 1);
        end = count_digits(exponent) ? exponent + count_digits(exponent) : end;
    }
    hn_arena *scratch = hn_arena_new();
    *out =
        hn_real_from_text(scratch, (hn_bytes){(const uint8_t *)text, (size_t)(end - text)}, false);
    hn_arena_free(scratch);
    return isinf(*out) ? NULL : end;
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

const char *hn_show_real(hn_arena *arena, double value)
{
    hn_text text = {.arena = arena};
    hn_real_print(&text, value, false);
    return hn_text_string(&text);
}
