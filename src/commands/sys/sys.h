/* This machine, and the ONNX Runtime on it. */
#ifndef HN_COMMANDS_SYS_SYS_H
#define HN_COMMANDS_SYS_SYS_H

#include "base/document.h"
#include "options/options.h"

/* The answer is no if there is no runtime, or a provider that "ep" names is unavailable. */
void hn_report_machine(const hn_options *options, json_t *result);

#endif
