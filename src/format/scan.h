/* The tokens of the text syntax. Each function first skips white space and comments. After a
 * refusal the text seems to have ended. */
#ifndef HN_FORMAT_SCAN_H
#define HN_FORMAT_SCAN_H

#include "format/reader.h"

typedef struct hn_scanner {
    hn_reader *reader;
    hn_bytes text;
    size_t at;
} hn_scanner;

enum { HN_END_OF_TEXT = -1 };

/* The next character, which is also where a refusal will point. */
int hn_peek(hn_scanner *s);

/* Makes a refusal point at an earlier place. */
void hn_point_at(hn_scanner *s, size_t position);

bool hn_accept(hn_scanner *s, char symbol);
void hn_expect(hn_scanner *s, char symbol);

/* Refuses the next token: "expected `what`, but found ...". */
void hn_expected(hn_scanner *s, const char *what);

/* For `open` item, item, ... `close`; the body reads one item. */
#define HN_EACH_ITEM(s, open, close) \
    for (bool more = hn_list_begin((s), (open), (close)); more; more = hn_list_next((s), (close)))

bool hn_list_begin(hn_scanner *s, char open, char close);
bool hn_list_next(hn_scanner *s, char close);

/* How many of the leading bytes form a word: a letter or underscore, then digits too. */
size_t hn_word_size(hn_bytes text);

/* Empty if no word is next. */
hn_bytes hn_peek_word(hn_scanner *s);
bool hn_accept_word(hn_scanner *s, const char *word);

/* The results last as long as the reader's scratch arena. A name is a word or a string. */
bool hn_at_name(hn_scanner *s);
hn_bytes hn_scan_name(hn_scanner *s);
hn_bytes hn_scan_string(hn_scanner *s);

typedef enum { HN_NO_NUMBER, HN_WHOLE_NUMBER, HN_REAL_NUMBER } hn_number_kind;

hn_number_kind hn_peek_number(hn_scanner *s);

/* Refuses an integer that does not fit so many bits. Returns it in two's complement. */
uint64_t hn_scan_integer(hn_scanner *s, int bits, bool is_signed);
int64_t hn_scan_int64(hn_scanner *s);
double hn_scan_real(hn_scanner *s, bool single);

/* Puts the line and column before the reader's refusal. */
void hn_locate_refusal(const hn_scanner *s);

#endif
