#include "format/scan.h"

#include <math.h>

#include "base/number.h"

static int char_at(const hn_scanner *s, size_t at)
{
    return at < s->text.size ? s->text.data[at] : HN_END_OF_TEXT;
}

static hn_bytes rest_from(const hn_scanner *s, size_t at)
{
    return (hn_bytes){s->text.data + at, s->text.size - at};
}

static bool starts_word(int c)
{
    return hn_is_letter(c) || c == '_';
}

int hn_peek(hn_scanner *s)
{
    if (s->reader->status != HONE_OK)
        return HN_END_OF_TEXT;
    for (bool in_comment = false; s->at < s->text.size; s->at++) {
        int c = char_at(s, s->at);
        in_comment = c == '#' || (in_comment && c != '\n');
        if (!in_comment && c != ' ' && (c < '\t' || c > '\r'))
            break;
    }
    s->reader->position = s->at;
    return char_at(s, s->at);
}

void hn_point_at(hn_scanner *s, size_t position)
{
    if (s->reader->status == HONE_OK)
        s->reader->position = position;
}

bool hn_accept(hn_scanner *s, char symbol)
{
    bool found = hn_peek(s) == symbol;
    s->at += found;
    return found;
}

void hn_expect(hn_scanner *s, char symbol)
{
    if (!hn_accept(s, symbol))
        hn_expected(s, (char[]){'\'', symbol, '\'', '\0'});
}

void hn_expected(hn_scanner *s, const char *what)
{
    int c = hn_peek(s), size = (int)(hn_peek_word(s).size % 256);
    if (c == HN_END_OF_TEXT)
        hn_reject(s->reader, "expected %s, but the text ends", what);
    else if (c < ' ' || c > '~')
        hn_reject(s->reader, "expected %s, but found the byte 0x%02X", what, (unsigned)c);
    else
        hn_reject(s->reader, "expected %s, but found '%.*s'", what, size ? size : 1,
                  (const char *)s->text.data + s->at);
}

bool hn_list_begin(hn_scanner *s, char open, char close)
{
    hn_expect(s, open);
    return !hn_accept(s, close) && s->reader->status == HONE_OK;
}

bool hn_list_next(hn_scanner *s, char close)
{
    if (hn_accept(s, ','))
        return true;
    if (!hn_accept(s, close))
        hn_expected(s, hn_format(s->reader->scratch, "',' or '%c'", close));
    return false;
}

size_t hn_word_size(hn_bytes text)
{
    size_t size = 0;
    while (size < text.size &&
           (starts_word(text.data[size]) || (size && hn_is_digit(text.data[size]))))
        size++;
    return size;
}

hn_bytes hn_peek_word(hn_scanner *s)
{
    if (!starts_word(hn_peek(s)))
        return hn_bytes_of("");
    return (hn_bytes){s->text.data + s->at, hn_word_size(rest_from(s, s->at))};
}

bool hn_accept_word(hn_scanner *s, const char *word)
{
    bool found = hn_bytes_equal(hn_peek_word(s), hn_bytes_of(word));
    s->at += found ? strlen(word) : 0;
    return found;
}

bool hn_at_name(hn_scanner *s)
{
    int c = hn_peek(s);
    return c == '"' || starts_word(c);
}

hn_bytes hn_scan_name(hn_scanner *s)
{
    if (hn_peek(s) == '"')
        return hn_scan_string(s);
    hn_bytes word = hn_peek_word(s);
    if (word.size == 0)
        hn_expected(s, "a name");
    s->at += word.size;
    return word;
}

static int hex_value(int c)
{
    if (hn_is_digit(c))
        return c - '0';
    return hn_is_letter(c) && hn_lower(c) <= 'f' ? hn_lower(c) - 'a' + 10 : -1;
}

/* After a backslash, xHH is a byte and any other character stands for itself. */
static uint8_t take_escaped(hn_scanner *s)
{
    int c = char_at(s, s->at++);
    int high = hex_value(char_at(s, s->at)), low = hex_value(char_at(s, s->at + 1));
    if (c != 'x' || high < 0 || low < 0)
        return (uint8_t)c;
    s->at += 2;
    return (uint8_t)(high * 16 + low);
}

hn_bytes hn_scan_string(hn_scanner *s)
{
    hn_text string = {.arena = s->reader->scratch};
    if (!hn_accept(s, '"')) {
        hn_expected(s, "a string in double quotes");
        return hn_text_bytes(&string);
    }
    while (s->at < s->text.size && char_at(s, s->at) != '"') {
        uint8_t byte = s->text.data[s->at++];
        if (byte == '\\' && s->at < s->text.size)
            byte = take_escaped(s);
        hn_text_append(&string, &byte, 1);
    }
    if (s->at == s->text.size)
        hn_reject(s->reader, "this string has no closing quote");
    else
        s->at++;
    return hn_text_bytes(&string);
}

typedef struct {
    hn_number_kind kind;
    bool negative;
    size_t digits_at, end;
    double special; /* an infinity or a NaN that is spelled out; else 0 */
} number;

static size_t skip_digits(const hn_scanner *s, size_t at)
{
    while (hn_is_digit(char_at(s, at)))
        at++;
    return at;
}

static number find_special(const hn_scanner *s, number n)
{
    char word[sizeof "infinity"] = "";
    size_t size = hn_word_size(rest_from(s, n.digits_at));
    if (size < sizeof word)
        memcpy(word, s->text.data + n.digits_at, size);
    if (hn_streq_nocase(word, "inf") || hn_streq_nocase(word, "infinity"))
        n.special = INFINITY;
    else if (hn_streq_nocase(word, "nan"))
        n.special = NAN;
    n.kind = isfinite(n.special) ? HN_NO_NUMBER : HN_REAL_NUMBER;
    n.end = n.digits_at + size;
    return n;
}

static number find_number(hn_scanner *s)
{
    int first = hn_peek(s);
    number n = {.negative = first == '-', .digits_at = s->at + (first == '-')};
    if (first == HN_END_OF_TEXT)
        return n;
    n.end = skip_digits(s, n.digits_at);
    if (n.end == n.digits_at)
        return find_special(s, n);
    size_t whole_end = n.end;
    if (char_at(s, n.end) == '.')
        n.end = skip_digits(s, n.end + 1);
    if ((char_at(s, n.end) | 0x20) == 'e') {
        size_t at = n.end + 1 + (char_at(s, n.end + 1) == '+' || char_at(s, n.end + 1) == '-');
        if (hn_is_digit(char_at(s, at)))
            n.end = skip_digits(s, at);
    }
    n.kind = n.end == whole_end ? HN_WHOLE_NUMBER : HN_REAL_NUMBER;
    return n;
}

hn_number_kind hn_peek_number(hn_scanner *s)
{
    return find_number(s).kind;
}

uint64_t hn_scan_integer(hn_scanner *s, int bits, bool is_signed)
{
    number n = find_number(s);
    if (n.kind == HN_REAL_NUMBER)
        hn_reject(s->reader, "expected an integer, but found a real number");
    if (n.kind != HN_WHOLE_NUMBER) {
        hn_expected(s, "an integer");
        return 0;
    }
    uint64_t most = UINT64_MAX >> (64 - bits + is_signed), size = 0;
    if (n.negative)
        most = is_signed ? most + 1 : 0;
    for (size_t i = n.digits_at; i < n.end; i++) {
        uint64_t digit = (uint64_t)(char_at(s, i) - '0');
        if (digit > most || size > (most - digit) / 10)
            hn_reject(s->reader, "this number does not fit %s integer of %d bits",
                      is_signed ? "a signed" : "an unsigned", bits);
        size = size * 10 + digit;
    }
    s->at = n.end;
    return n.negative ? -size : size;
}

int64_t hn_scan_int64(hn_scanner *s)
{
    return (int64_t)hn_scan_integer(s, 64, true);
}

double hn_scan_real(hn_scanner *s, bool single)
{
    number n = find_number(s);
    if (n.kind == HN_NO_NUMBER) {
        hn_expected(s, "a number");
        return 0;
    }
    double size = n.special;
    if (isfinite(size)) {
        hn_bytes digits = {s->text.data + n.digits_at, n.end - n.digits_at};
        size = hn_real_from_text(s->reader->scratch, digits, single);
        if (isinf(size))
            hn_reject(s->reader, "this number is too large for a %s", single ? "float" : "double");
    }
    s->at = n.end;
    return copysign(size, n.negative ? -1 : 1);
}

void hn_locate_refusal(const hn_scanner *s)
{
    size_t line = 1, column = 1;
    for (size_t i = 0; i < s->reader->position; i++) {
        int c = char_at(s, i);
        line += c == '\n';
        column = c == '\n' ? 1 : column + ((c & 0xC0) != 0x80);
    }
    hone_error *error = &s->reader->error;
    hn_explain(error, "line %zu, column %zu: %s", line, column, error->message);
}
