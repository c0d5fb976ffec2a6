#include "commands/export/export.h"
#include "views/layout.h"

void hn_view_export(hn_text *out, const json_t *result)
{
    hn_print_field(out, "Model", result, "{model}{task?, for {task}}");
    HN_EACH_JSON (model, hn_get(result, "models")) {
        hn_print_field(out, "Result", model, "{file}");
        hn_print_field(
            out, "Checked", model,
            "{check?it differs from its source by {check.error:.1g} of the largest value "
            "(limit {check.limit:.1g}), in {check.runs:#run}|no, since it was ONNX already}");
    }
    if (hn_has(result, "processor_files"))
        hn_print_field(out, "Beside it", result, "{processor_files}");
}
