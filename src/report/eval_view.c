#include "report/parts.h"

void hn_view_compare(hn_text *out, const json_t *result)
{
    hn_print_field(out, "Model", "%s", hn_get_string(result, "model"));
    hn_print_field(out, "Reference", "%s", hn_get_string(result, "reference"));
    const json_t *comparison = hn_get(result, "comparison");
    if (!comparison) {
        hn_print_field(out, "Result", "the models differ: %s",
                       hn_get_string(result, "input_mismatch"));
        return;
    }
    hn_print_differences(out, comparison);
    hn_print_field(out, "Result", "the models %s a cosine of %.10g on %s",
                   hn_get_bool(result, "passed") ? "agree to" : "differ beyond",
                   hn_get_real(comparison, "budget"), hn_show_samples(out, comparison));
}
