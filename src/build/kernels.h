/* The second model of a build, which uses hone's own kernels. */
#ifndef HN_BUILD_KERNELS_H
#define HN_BUILD_KERNELS_H

#include "build/job.h"
#include "search/kernels.h"

#define HN_KERNELS_MODEL "model_kernels.onnx"

/* Why the options rule it out, or NULL. */
const char *hn_why_no_kernels(const hn_options *options, const hn_model *original);

/* Makes it by the recipe that a config has recorded. What goes wrong is only the result's reason.
 */
void hn_follow_kernel_recipe(const hn_bench *bench, const hn_options *options, hn_testbed *bed,
                             const hn_measured *shipped, hn_kernel_result *out);

/* Saves the model and the library, if there is a model, and puts "kernels" into the manifest. */
hone_status hn_save_kernels(hn_build_job *job, const hn_testbed *bed, const hn_kernel_result *found,
                            hone_error *err);

#endif
