/* The outputs of a run over a folder: a line for each element. */
#include "base/number.h"
#include "commands/run/run.h"
#include "tensor/dtype.h"
#include "views/csv.h"

typedef struct walk {
    hn_csv csv;
    const char *model, *settings, *output;
    int64_t sample, iteration, index;
    bool is_text, is_single;
} walk;

static void add_real(walk *w, double number)
{
    hn_text digits = {.arena = w->csv.out->arena};
    hn_real_print(&digits, w->is_single ? (float)number : number, w->is_single);
    hn_csv_digits(&w->csv, hn_text_string(&digits));
}

static void add_element(walk *w, const char *key, const json_t *value)
{
    hn_csv *csv = &w->csv;
    hn_csv_text(csv, w->model);
    hn_csv_text(csv, w->settings);
    hn_csv_number(csv, (double)w->sample);
    hn_csv_number(csv, (double)w->iteration);
    hn_csv_text(csv, w->output);
    hn_csv_number(csv, (double)w->index++);
    hn_csv_text(csv, key);
    if (json_is_real(value))
        add_real(w, json_real_value(value));
    else if (json_is_integer(value))
        hn_csv_digits(csv, hn_show_plain(csv->out, value));
    else if (json_is_string(value)) /* of a number, "-inf" is no formula */
        (w->is_text ? hn_csv_text : hn_csv_digits)(csv, json_string_value(value));
    else
        hn_csv_digits(csv, json_is_true(value) ? "1" : json_is_false(value) ? "0" : "");
    hn_csv_end_row(csv);
}

static void add_value(walk *w, const json_t *value)
{
    HN_EACH_JSON (item, value)
        add_value(w, item);
    HN_EACH_MEMBER (key, member, value)
        add_element(w, key, member);
    if (value && !json_is_array(value) && !json_is_object(value))
        add_element(w, "", value);
}

void hn_view_outputs_csv(hn_text *out, const json_t *result)
{
    hn_text_add(out, "model,settings,sample,iteration,output,index,key,value\r\n");
    HN_EACH_JSON (row, hn_get(result, "rows")) {
        walk w = {{.out = out},
                  hn_get_string(row, "model"),
                  .settings = hn_show_settings(out, row, true)};
        HN_EACH_JSON (run, hn_get(row, "runs")) {
            w.sample = hn_get_int(run, "sample");
            w.iteration = hn_get_int(run, "iteration");
            HN_EACH_JSON (output, hn_get(run, "outputs")) {
                w.output = hn_get_string(output, "name");
                w.index = 0;
                const char *dtype = hn_get_string(output, "dtype");
                w.is_text = !*dtype || hn_streq(dtype, hn_dtype_name(HN_STRING));
                w.is_single = hn_streq(dtype, hn_dtype_name(HN_FLOAT));
                add_value(&w, hn_get(output, "value"));
            }
        }
    }
}
