/* What stands behind the public header's opaque types. */
#ifndef HN_API_HANDLES_H
#define HN_API_HANDLES_H

#include "pipeline/options.h"
#include "report/views.h"

struct hone_options {
    hn_arena *arena;
    hn_options values;
};

struct hone_model {
    hn_arena *arena; /* of the handle alone */
    hn_model *current;
};

struct hone_result {
    hn_arena *arena;
    json_t *document;
    hn_view *view;
};

static inline const hn_options *hn_options_of(const hone_options *options)
{
    return options ? &options->values : &hn_default_options;
}

/* Fails if an argument that a call needs is NULL. */
#define HN_REQUIRE(argument, err)                                                                \
    do {                                                                                         \
        if (!(argument))                                                                         \
            return hn_fail((err), HONE_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__, #argument); \
    } while (0)

#endif
