/* What the fuzz targets share. Each is built with libFuzzer, or with replay.c for the tests. */
#ifndef HONE_TESTS_FUZZ_H
#define HONE_TESTS_FUZZ_H

#include "base/text.h"
#include "ir/model.h"

/* Each target defines this. It may refuse the input, and aborts if a promise is broken. */
void fuzz(hn_arena *arena, hn_bytes input);

/* And this: whether inputs are worth mutating word by word. */
extern const bool fuzz_reads_words;

/* Aborts, saying what was promised and `detail`, unless the promise holds. */
void fuzz_require(bool holds, const char *promise, const char *detail);

/* A path in a folder that lives as long as the arena, with `content` there unless that is empty. */
const char *fuzz_file(hn_arena *arena, const char *name, hn_bytes content);

/* A model that was accepted must print, and read back from its encoding to the same bytes. */
void fuzz_round_trip(hn_arena *arena, const hn_model *model);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
