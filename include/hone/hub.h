/* Models from Hugging Face, and models of several files. These run hone's Python extras in a
 * process of their own: in the Python of HONE_PYTHON, or of the option "python", or else python3.
 */
#ifndef HONE_HUB_H
#define HONE_HUB_H

#include "hone.h"
#include "memory.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Exports an ID, or a folder of weights, and checks the result against PyTorch. `path` is an .onnx
 * file, or else a folder, which gets the tokenizer's and processor's files too. */
HONE_API hone_status hone_export(const char *source, const char *path, const hone_options *options,
                                 hone_result **result, hone_error *err);

/* Finds the ONNX model that a file, a folder or an ID stands for, and exports it to a cache if need
 * be. *path is its file, or a folder if it has several parts. Give it to hone_free(). */
HONE_API hone_status hone_model_locate(const char *source, const hone_options *options, char **path,
                                       hone_error *err);

/* hone_build() for such a folder of parts. */
HONE_API hone_status hone_build_parts(const char *parts, const char *folder,
                                      const hone_options *options, hone_result **result,
                                      hone_error *err);

/* hone_compare(), or with `by_labels` hone_accuracy(), for such folders. */
HONE_API hone_status hone_eval_parts(const char *parts, const char *reference, bool by_labels,
                                     const hone_options *options, hone_result **result,
                                     hone_error *err);

#ifdef __cplusplus
}
#endif

#endif
