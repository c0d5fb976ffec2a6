/* What the fuzz targets share. Each is built with libFuzzer, or with replay.c for the tests. */
#ifndef HONE_TESTS_FUZZ_H
#define HONE_TESTS_FUZZ_H

#include "base/text.h"
#include "hone/hone.h"
#include "ir/model.h"

/* Each target defines this. It may refuse the input, and aborts if a promise is broken. */
void fuzz(hn_arena *arena, hn_bytes input);

/* And this: whether inputs are worth mutating word by word. */
extern const bool fuzz_reads_words;

/* Aborts, saying what was promised and `detail`, unless the promise holds. */
void fuzz_require(bool holds, const char *promise, const char *detail);

/* A path in a folder that lives as long as the arena, with `content` there unless that is empty. */
const char *fuzz_file(hn_arena *arena, const char *name, hn_bytes content);

typedef struct fuzz_setting {
    const char *name, *value;
} fuzz_setting;

/* Both live as long as the arena: a small CNN, and "no-verify" with the settings up to a NULL. */
hone_model *fuzz_model(hn_arena *arena);
hone_options *fuzz_options(hn_arena *arena, const fuzz_setting *settings);

/* Reads the file's samples and labels for a model with those inputs, which the samples must fit. */
void fuzz_samples(hn_arena *arena, const char *path, const char *inputs);

/* A model that was accepted must print, and read back from its encoding to the same bytes. */
void fuzz_round_trip(hn_arena *arena, const hn_model *model);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
