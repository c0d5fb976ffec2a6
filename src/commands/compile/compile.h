/* Saving a model in the form that its provider loads without compiling. */
#ifndef HN_COMMANDS_COMPILE_COMPILE_H
#define HN_COMMANDS_COMPILE_COMPILE_H

#include "base/document.h"
#include "ir/model.h"
#include "options/options.h"

/* Writes `path` and, beside it and named after it, the files that it refers to: all or none, and
 * none over a file of `model`, which need not be saved. It calls hn_target_resolve() itself.
 *
 * "dim" and "shape" are fixed in what it writes, so the model must still have those names.
 *
 * Among what `result` gets: "output", "provider", "kind" ("epcontext", or "optimized" for the CPU),
 * "files" (each a "path" and its "bytes"), "bytes", "tied_to", "validated", "passed", and either
 * "validation" and "load_ms" or the reason "not_validated". If validation fails, "passed" is false
 * and nothing is written. */
hone_status hn_compile(const hn_model *model, const char *path, const hn_options *options,
                       json_t *result, hone_error *err);

/* The first input that must be fed, is read, and has a size that is not fixed, or NULL. */
const hn_declaration *hn_open_input(const hn_model *model);

/* Puts "compilers": the providers that compile, and whether each can here. */
hone_status hn_list_compilers(const hn_options *options, json_t *result, hone_error *err);

#endif
