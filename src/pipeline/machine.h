/* This machine, and the ONNX Runtime on it. */
#ifndef HN_PIPELINE_MACHINE_H
#define HN_PIPELINE_MACHINE_H

#include "pipeline/document.h"
#include "pipeline/options.h"

/* The answer is no if there is no runtime, or a provider that "ep" names is unavailable. */
void hn_report_machine(const hn_options *options, json_t *result);

#endif
