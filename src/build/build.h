/* The whole pipeline: search or follow a recipe, compile, and write the folder. */
#ifndef HN_BUILD_BUILD_H
#define HN_BUILD_BUILD_H

#include "base/document.h"
#include "options/options.h"

/* Turns the document of hn_report() into HTML. */
typedef void hn_page_fn(hn_text *out, const json_t *report);

/* `result` is the manifest, and "output", "reused" and "not_measured" on top. Until all is done,
 * the files of an earlier build stay as they are. */
hone_status hn_build(const hn_model *model, const char *folder, const hn_options *options,
                     hn_page_fn *draw_page, json_t *result, hone_error *err);

#endif
