#include "options/setting.h"

#include <math.h>

#include "base/checked.h"

hone_status hn_refuse_setting(const hn_setting *s, const char *expected)
{
    return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--%s takes %s, not '%s'", s->option->name,
                   expected, s->value);
}

/* The index of the value in any letter case, or -1. */
static int find_word(const char *value, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (hn_streq_nocase(value, words[i]))
            return (int)i;
    }
    return -1;
}

hone_status hn_choose_word(const hn_setting *s, const char *const *words, size_t count, int *index)
{
    *index = find_word(s->value, words, count);
    if (*index >= 0)
        return HONE_OK;
    hn_text list = {.arena = s->arena};
    for (size_t i = 0; i < count; i++)
        hn_text_printf(&list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", words[i]);
    hone_status status = hn_refuse_setting(s, hn_text_string(&list));
    const char *nearest = hn_nearest(s->value, words, count);
    if (nearest)
        hn_explain(s->err, "%s; did you mean '%s'?", hn_message(s->err), nearest);
    return status;
}

const char *hn_read_digits(const char *text, int64_t *number)
{
    const char *at = text;
    for (*number = 0; *at >= '0' && *at <= '9'; at++) {
        if (!hn_checked_mul(*number, 10, number) || !hn_checked_add(*number, *at - '0', number))
            return NULL;
    }
    return at == text ? NULL : at;
}

bool hn_read_integer(const char *text, int64_t least, int64_t most, int64_t *number)
{
    const char *end = hn_read_digits(text, number);
    return end && !*end && *number >= least && *number <= most;
}

hone_status hn_set_switch(const hn_setting *s)
{
    static const char *const words[] = {"true", "false"};
    int index;
    HN_TRY(hn_choose_word(s, words, HN_COUNT(words), &index));
    *(bool *)s->field = index == 0;
    return HONE_OK;
}

hone_status hn_set_string(const hn_setting *s)
{
    *(const char **)s->field = hn_strdup(s->arena, s->value);
    return HONE_OK;
}

hone_status hn_set_integer(const hn_setting *s)
{
    int64_t number;
    if (!hn_read_integer(s->value, s->option->least, s->option->most, &number))
        return hn_refuse_setting(s, hn_format(s->arena, "a whole number from %lld to %lld",
                                              (long long)s->option->least,
                                              (long long)s->option->most));
    *(int64_t *)s->field = number;
    return HONE_OK;
}

/* Not strtod(), whose decimal point depends on the host program's locale. -1 if it is no number. */
static double read_decimal(const char *text)
{
    enum { MOST_DIGITS = 15 };
    double digits = 0, unit = 1;
    const char *at = text;
    for (; *at >= '0' && *at <= '9'; at++)
        digits = digits * 10 + (*at - '0');
    if (*at == '.') {
        for (int i = 0; *++at >= '0' && *at <= '9' && i < MOST_DIGITS; i++) {
            digits = digits * 10 + (*at - '0');
            unit *= 10;
        }
        at += strspn(at, "0123456789");
    }
    int64_t power = 0;
    bool has_digits = at > text && !(*text == '.' && at == text + 1);
    if (has_digits && (*at == 'e' || *at == 'E')) {
        bool negative = at[1] == '-';
        if (!hn_read_integer(at + 1 + (negative || at[1] == '+'), 0, 99, &power))
            return -1;
        *(negative ? &unit : &digits) *= pow(10, (double)power);
        return digits / unit;
    }
    return *at || hn_streq(text, ".") ? -1 : digits / unit;
}

hone_status hn_set_limit(const hn_setting *s)
{
    double number = read_decimal(s->value);
    if (number < 0 || number > (double)s->option->most)
        return hn_refuse_setting(
            s, hn_format(s->arena, "a number from 0 to %d, such as 0.02", (int)s->option->most));
    *(double *)s->field = number;
    return HONE_OK;
}

hone_status hn_set_fraction(const hn_setting *s)
{
    double number = read_decimal(s->value);
    if (number <= 0 || number > 1)
        return hn_refuse_setting(s, "a number above 0 and at most 1, such as 0.99");
    *(double *)s->field = number;
    return HONE_OK;
}

hone_status hn_set_seconds(const hn_setting *s)
{
    double number = read_decimal(s->value);
    if (number <= 0 || number > 86400)
        return hn_refuse_setting(s, "seconds, above 0 and at most 86400, such as 10 or 0.5");
    *(double *)s->field = number;
    return HONE_OK;
}

hone_status hn_set_percentage(const hn_setting *s)
{
    double number = read_decimal(s->value);
    if (number < (double)s->option->least || number > 100)
        return hn_refuse_setting(s, hn_format(s->arena,
                                              "a number from %d to 100, without a percent sign",
                                              (int)s->option->least));
    *(double *)s->field = number;
    return HONE_OK;
}

/* A decimal, or a quotient of two as in 1/255. NaN if it is neither. */
static double read_real(hn_arena *arena, const char *text)
{
    char *number = hn_strdup(arena, text + (*text == '-')), *slash = strchr(number, '/');
    if (slash)
        *slash = '\0';
    double above = *number ? read_decimal(number) : -1, below = slash ? read_decimal(slash + 1) : 1;
    return above < 0 || below <= 0 ? NAN : (*text == '-' ? -above : above) / below;
}

/* A list copied from Python may keep its brackets. With a `least` of 1 the numbers are positive. */
hone_status hn_set_channel_numbers(const hn_setting *s)
{
    static const char between[] = ", []()";
    hn_channel_numbers numbers = {0};
    bool fine = true;
    for (const char *at = s->value + strspn(s->value, between); *at; at += strspn(at, between)) {
        hn_bytes word = {(const uint8_t *)at, strcspn(at, between)};
        double number = read_real(s->arena, hn_string_from(s->arena, word));
        fine = fine && numbers.count < 3 && isfinite(number) && (number > 0 || !s->option->least);
        if (fine)
            numbers.items[numbers.count++] = number;
        at += word.size;
    }
    if (!fine || (numbers.count != 1 && numbers.count != 3))
        return hn_refuse_setting(s, s->option->least
                                        ? "one number above 0 or three, such as 0.2,0.2,1/255"
                                        : "one number or three, such as 0.485,0.456,0.406");
    *(hn_channel_numbers *)s->field = numbers;
    return HONE_OK;
}

hone_status hn_add_string(const hn_setting *s)
{
    HN_PUSH(s->arena, *(hn_strings *)s->field, hn_strdup(s->arena, s->value));
    return HONE_OK;
}

hone_status hn_add_key_and_value(const hn_setting *s)
{
    const char *equals = strchr(s->value, '=');
    return equals && equals != s->value
               ? hn_add_string(s)
               : hn_refuse_setting(s, "a key and a value, such as device_id=0");
}

/* Repeatable, and each value may hold several names between commas. */
hone_status hn_add_names(const hn_setting *s)
{
    hn_strings *names = s->field;
    size_t before = names->count;
    for (const char *at = s->value + strspn(s->value, ", "); *at; at += strspn(at, ", ")) {
        size_t span = strcspn(at, ","), length = span;
        while (at[length - 1] == ' ')
            length--;
        HN_PUSH(s->arena, *names,
                hn_string_from(s->arena, (hn_bytes){(const uint8_t *)at, length}));
        at += span;
    }
    return names->count > before ? HONE_OK : hn_refuse_setting(s, "names between commas");
}

const char *hn_split_name(const hn_setting *s, const char **rest)
{
    const char *equals = strrchr(s->value, '=');
    if (!equals || equals == s->value)
        return NULL;
    *rest = equals + 1;
    return hn_string_from(s->arena,
                          (hn_bytes){(const uint8_t *)s->value, (size_t)(equals - s->value)});
}
