/* A pattern or a replacement in the rule syntax. */
#include "../fuzz.h"
#include "rewrite/syntax.h"

const bool fuzz_reads_words = true;

void fuzz(hn_arena *arena, hn_bytes input)
{
    const hn_term *term;
    if (hn_term_parse(arena, hn_string_from(arena, input), &term, NULL) != HONE_OK)
        return;
    (void)hn_term_size(term);
    (void)hn_term_may_start_at(term, HN_OP_Add);
}
