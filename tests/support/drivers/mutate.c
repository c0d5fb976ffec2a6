/* mutate ROUNDS MODEL...: reads damaged copies of each model, and prints how many were accepted.
 * One that is accepted must be printable, and its encoding must be accepted too. */
#include <stdio.h>
#include <stdlib.h>

#include "format/format.h"
#include "ir/clone.h"

static size_t draw(uint64_t *state, size_t end)
{
    ++*state;
    return (size_t)(hn_hash(state, sizeof *state, 0) % end);
}

/* In an allocation of its exact size, so that AddressSanitizer sees any read past the end. */
static hn_bytes damage(hn_arena *arena, hn_bytes original, uint64_t *state)
{
    size_t size = draw(state, 8) ? original.size : 1 + draw(state, original.size);
    uint8_t *bytes = HN_COPY(arena, uint8_t, original.data, size);
    for (size_t changes = 1 + draw(state, 3); changes > 0; changes--) {
        size_t at = draw(state, size), from = draw(state, size);
        size_t run = 1 + draw(state, 12), room = size - (at > from ? at : from);
        if (draw(state, 2))
            bytes[at] ^= (uint8_t)(1U << draw(state, 8));
        else
            memmove(bytes + at, bytes + from, run < room ? run : room);
    }
    return (hn_bytes){bytes, size};
}

static hone_status exercise(hn_arena *arena, const hn_model *model, hone_error *err)
{
    hn_model *clone = hn_model_clone(model), *again = NULL;
    hn_text text = {.arena = arena};
    hn_bytes encoded;
    hn_model_print(&text, clone, (hn_print_options){0});
    hone_status status = hn_model_encode(arena, clone, NULL, NULL, &encoded, err);
    if (status == HONE_OK)
        status = hn_model_from_memory(encoded, NULL, &again, err);
    hn_model_free(again);
    hn_model_free(clone);
    return status;
}

static hone_status mutate(hn_bytes original, long rounds, hone_error *err)
{
    uint64_t state = 0;
    long accepted = 0;
    hone_status status = HONE_OK;
    for (long round = 0; round < rounds && status == HONE_OK; round++) {
        hn_arena *arena = hn_arena_new();
        hn_model *model;
        if (hn_model_from_memory(damage(arena, original, &state), NULL, &model, NULL) == HONE_OK) {
            accepted++;
            status = exercise(arena, model, err);
        }
        hn_model_free(model);
        hn_arena_free(arena);
    }
    printf("%ld\n", accepted);
    return status;
}

int main(int argc, char **argv)
{
    hn_arena *arena = hn_arena_new();
    hone_error err;
    hone_status status = HONE_OK;
    for (int i = 2; i < argc && status == HONE_OK; i++) {
        const hn_mapping *file;
        status = hn_file_map(arena, argv[i], &file, &err);
        if (status == HONE_OK)
            status = mutate(file->bytes, strtol(argv[1], NULL, 10), &err);
    }
    hn_arena_free(arena);
    if (status != HONE_OK)
        puts(err.message);
    return status == HONE_OK ? 0 : 2;
}
