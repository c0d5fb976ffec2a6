/* Mutations that keep a text readable, so that they reach what lies behind its parser. */
#include <ctype.h>

#include "fuzz.h"
#include "ops/schema.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

typedef struct {
    hn_arena *arena;
    hn_bytes text;
    uint64_t draws;
} mutation;

static size_t draw(mutation *m, size_t end)
{
    m->draws++;
    return (size_t)(hn_hash(&m->draws, sizeof m->draws, 0) % end);
}

static bool in_word(uint8_t c)
{
    return isalnum(c) || c == '_' || c == '.' || c == '-';
}

static bool in_line(uint8_t c)
{
    return c != '\n';
}

/* It may be empty. */
static hn_bytes draw_run(mutation *m, bool (*belongs)(uint8_t))
{
    const uint8_t *text = m->text.data;
    size_t start = draw(m, m->text.size);
    while (start < m->text.size && !belongs(text[start]))
        start++;
    size_t end = start;
    while (start > 0 && belongs(text[start - 1]))
        start--;
    while (end < m->text.size && belongs(text[end]))
        end++;
    return (hn_bytes){text + start, end - start};
}

static const char *draw_of(mutation *m, const char *const *choices, size_t count)
{
    return choices[draw(m, count)];
}

static hn_bytes replace_word(mutation *m, hn_bytes word)
{
    static const char *const numbers[] = {"0",
                                          "1",
                                          "-1",
                                          "2",
                                          "-2",
                                          "3",
                                          "4",
                                          "7",
                                          "11",
                                          "13",
                                          "18",
                                          "23",
                                          "64",
                                          "0.5",
                                          "1e38",
                                          "inf",
                                          "nan",
                                          "65536",
                                          "2147483647",
                                          "-2147483648",
                                          "4294967296",
                                          "4611686018427387904",
                                          "9223372036854775807",
                                          "-9223372036854775808",
                                          "N",
                                          "1, 1",
                                          "2, 0"};
    static const char *const types[] = {"float", "float16", "double", "int64",  "int32",   "int8",
                                        "uint8", "bool",    "string", "uint64", "bfloat16"};
    if (word.size && (isdigit(word.data[0]) || word.data[0] == '-'))
        return hn_bytes_of(draw_of(m, numbers, HN_COUNT(numbers)));
    if (word.size > 1 && isupper(word.data[0]) && draw(m, 4))
        return hn_bytes_of(hn_op_name((hn_op)(1 + draw(m, HN_OP_COUNT - 1))));
    for (size_t i = 0; i < HN_COUNT(types); i++)
        if (hn_streq(hn_string_from(m->arena, word), types[i]))
            return hn_bytes_of(draw_of(m, types, HN_COUNT(types)));
    return draw_run(m, in_word);
}

/* Returns what is to stand in place of *old. */
static hn_bytes mutate(mutation *m, hn_bytes *old)
{
    size_t kind = draw(m, 10);
    if (kind < 8) {
        *old = draw_run(m, in_word);
        if (kind < 7)
            return replace_word(m, *old);
        const char *word = hn_string_from(m->arena, *old);
        return hn_bytes_of(hn_format(m->arena, "%s, %s", word, word));
    }
    *old = draw_run(m, in_line);
    return kind == 8 ? hn_bytes_of("") : draw_run(m, in_line);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (!fuzz_reads_words || size == 0 || seed % 4 == 0)
        return LLVMFuzzerMutate(data, size, room);
    mutation m = {hn_arena_new(), {data, size}, (uint64_t)seed << 32};
    hn_bytes old, word = mutate(&m, &old);
    if (size - old.size + word.size <= room) {
        const uint8_t *copy = HN_COPY(m.arena, uint8_t, word.data, word.size);
        size_t at = (size_t)(old.data - data);
        memmove(data + at + word.size, data + at + old.size, size - at - old.size);
        memcpy(data + at, copy, word.size);
        size += word.size - old.size;
    }
    hn_arena_free(m.arena);
    return size;
}
