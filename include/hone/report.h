/* Two models side by side, and a page of charts. Results are handed over as in hone.h. */
#ifndef HONE_REPORT_H
#define HONE_REPORT_H

#include "hone.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Lists what changes from `model` to `other`: versions, interface, nodes and weights. The result
 * has passed if nothing does. It needs no runtime. */
HONE_API hone_status hone_diff(const hone_model *model, const hone_model *other,
                               const hone_options *options, hone_result **result, hone_error *err);

/* Describes and measures `model`, against `reference` unless that is NULL. As HONE_FORMAT_HTML the
 * result is one self-contained page. A part that cannot be measured says why. The result has passed
 * unless there is a reference and the outputs are not shown to be within the budget. */
HONE_API hone_status hone_report(const hone_model *model, const hone_model *reference,
                                 const hone_options *options, hone_result **result,
                                 hone_error *err);

#ifdef __cplusplus
}
#endif

#endif
