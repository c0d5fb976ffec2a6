/* What stands behind the public header's opaque types. */
#ifndef HN_API_HANDLES_H
#define HN_API_HANDLES_H

#include "commands/common/freeze.h"
#include "commands/common/prepare.h"

struct hone_options {
    hn_arena *arena;
    hn_options values;
};

struct hone_model {
    hn_arena *arena; /* of the handle alone */
    hn_model *current;
    struct hn_editor *editor; /* of `current`, once a call has needed it */
    hn_write_guard guard;     /* all that it was made from */
    const char *doubt;        /* why it should not replace its original, or NULL; static */
};

struct hone_result {
    hn_arena *arena;
    const char *command;
    bool passed;
    json_t *document;
    hn_view *view;
    hn_view *csv, *html;              /* NULL where the result has no such form */
    hn_view *outputs_csv;             /* NULL unless it is of a folder, with its elements */
    const struct hn_outputs *outputs; /* NULL unless it is of a run */
    const char *config_folder;        /* where its paths start; NULL unless it is a config */
    hn_write_guard guard;             /* all that it was made from */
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

/* Sorts a model that was edited, or says how it or its file is broken. It has its own HN_ENTER.
 * Accepts NULL. */
hone_status hn_model_settle(const hone_model *model, hone_error *err);

/* HN_ENTER for a stage: the caller's result is NULL unless the stage hands one over. */
#define HN_ENTER_STAGE(model_given, result, err) \
    hn_result_clear(result);                     \
    HN_REQUIRE(model_given, err);                \
    HN_TRY(hn_model_settle(model_given, err));   \
    HN_ENTER(err)

/* The same for a stage that takes a reference too, which may be NULL. */
#define HN_ENTER_STAGE_WITH(model_given, reference, result, err)                       \
    hn_result_clear(result);                                                           \
    if (hn_model_settle(reference, err) != HONE_OK)                                    \
        return hn_fail((err), HONE_ERROR_MODEL, "the reference: %s", hn_message(err)); \
    HN_ENTER_STAGE(model_given, result, err)

void hn_result_clear(hone_result **result);

/* One call of a public stage. */
typedef struct hn_call {
    const hn_options *options;
    hn_bench *bench; /* in an arena that ends with the call */
    hone_result *result;
    json_t *document; /* the result's */
    hn_freezing freezing;
} hn_call;

/* The result guards the models, which may be NULL, and all that the options read. */
hn_call hn_call_begin(const char *command, hn_view *view, const hone_model *model,
                      const hone_model *reference, const hone_options *options);

/* First in a stage that takes samples. It gives the call other options and another bench. */
hone_status hn_call_prepare(hn_call *call, hn_preparing request, hone_error *err);

/* For a stage that has "freeze-weights": *model becomes the one to work on, until the call ends.
 * The result says what was frozen, or that the option would help. */
hone_status hn_call_freeze(hn_call *call, const hn_model **model, hone_error *err);

/* For a stage that lacks it: the result only says that it would help. */
void hn_call_suggest_freezing(hn_call *call, const hn_model *model);

/* Without this, the answer is yes. */
void hn_call_answer(hn_call *call, bool passed);

/* Hands the result to the caller, or frees it. Yields `status`. */
hone_status hn_call_end(hn_call *call, hone_status status, hone_result **result);

/* `changed` is NULL if the stage made no model. */
void hn_model_replace(hone_model *model, hn_model *changed);

/* Zeroed memory for the caller, who gives it to hone_free(). */
void *hn_gift_new(size_t size);

#endif
