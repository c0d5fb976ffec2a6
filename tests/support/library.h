/* For tests of the public API. */
#ifndef HONE_TESTS_LIBRARY_H
#define HONE_TESTS_LIBRARY_H

#include <stdio.h>
#include <string.h>

#include "hone/graph.h"
#include "unit.h"

enum { FLOAT = 1, INT64 = 7, STRING = 8, DOUBLE = 11 };

static hone_error err;

#define HEADER "<ir_version: 8, opset_import: [\"\" : 17]> "
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define DIMS(...) ((const int64_t[]){__VA_ARGS__})

#define OK(call)                         \
    do {                                 \
        if ((call) != HONE_OK)           \
            fail_msg("%s", err.message); \
    } while (0)

#define FAILS(call, status, part)                                 \
    do {                                                          \
        assert_int_equal((call), (status));                       \
        if (!strstr(err.message, (part)))                         \
            fail_msg("\"%s\" lacks \"%s\"", err.message, (part)); \
    } while (0)

static inline hone_model *model_of(const char *text)
{
    hone_model *model;
    OK(hone_model_from_bytes(&model, text, strlen(text), NULL, &err));
    return model;
}

/* `settings` are names and values in turn. */
static inline hone_options *options_of(const char *const *settings)
{
    hone_options *options;
    OK(hone_options_new(&options, &err));
    for (; settings && *settings; settings += 2)
        OK(hone_options_set(options, settings[0], settings[1], &err));
    return options;
}

static inline hone_node *new_node(hone_model *model, const char *op_type, const char *name,
                                  const char *const *inputs, const char *output)
{
    size_t count = 0;
    while (inputs[count])
        count++;
    hone_node *node;
    OK(hone_node_new(&node, model, "", op_type, name, inputs, count, &output, 1, &err));
    return node;
}

static inline hone_model *reopened(const hone_model *model)
{
    void *bytes;
    size_t size;
    hone_model *again;
    OK(hone_model_to_bytes(model, &bytes, &size, &err));
    OK(hone_model_from_bytes(&again, bytes, size, NULL, &err));
    hone_free(bytes);
    return again;
}

static inline bool same_bytes(const hone_model *a, const hone_model *b)
{
    void *first, *second;
    size_t first_size, second_size;
    OK(hone_model_to_bytes(a, &first, &first_size, &err));
    OK(hone_model_to_bytes(b, &second, &second_size, &err));
    bool same = first_size == second_size && memcmp(first, second, first_size) == 0;
    hone_free(first);
    hone_free(second);
    return same;
}

#endif
