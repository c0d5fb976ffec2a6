/* Exporters and the optimizer store the projection that is tied to a table as a transposed copy. */
#include "ir/order.h"
#include "quant/emit/forms.h"
#include "quant/emit/nodes.h"
#include "quant/floats.h"

static const hn_tensor *matrix_of(const hn_value *value)
{
    const hn_tensor *tensor = hn_constant(value);
    return tensor && tensor->dtype == HN_FLOAT && tensor->rank == 2 ? tensor : NULL;
}

/* A few rows at a time, which use all of each cache line of the copy. */
static bool is_transposed(const hn_tensor *copy, const hn_tensor *table)
{
    enum { STRIP = 16 };
    if (copy->dims[0] != table->dims[1] || copy->dims[1] != table->dims[0])
        return false;
    size_t rows = (size_t)table->dims[0], columns = (size_t)table->dims[1];
    uint32_t differences = 0;
    for (size_t first = 0; !differences && first < rows; first += STRIP)
        for (size_t column = 0; column < columns; column++)
            for (size_t row = first; row < first + STRIP && row < rows; row++)
                differences |= hn_bits_of(hn_float_at(table->data, row * columns + column)) ^
                               hn_bits_of(hn_float_at(copy->data, column * rows + row));
    return !differences;
}

static void tie(hn_value *copy, hn_value *table)
{
    hn_value_clear_initializer(copy);
    hn_insert_node((hn_place){copy->graph, copy->graph->first}, HN_OP_Transpose, table, NULL, copy);
}

void hn_tie_transposed_tables(const hn_quant_job *job)
{
    hn_values tables = {0};
    HN_EACH_NODE_DEEP (node, job->model->graph) {
        hn_value *table = node->op == HN_OP_Gather ? hn_input(node, 0) : NULL;
        if (table && !table->producer && matrix_of(table) && hn_quant_has_weights(node))
            HN_PUSH(job->arena, tables, table);
    }
    HN_EACH_NODE_DEEP (node, job->model->graph) {
        hn_value *copy = hn_layer_kind_of(node->op) == HN_LAYER_PRODUCT ? hn_input(node, 1) : NULL;
        if (!copy || copy->producer)
            continue;
        bool is_table = false;
        for (size_t i = 0; i < tables.count; i++)
            is_table |= tables.items[i] == copy;
        for (size_t i = 0; !is_table && i < tables.count && matrix_of(copy); i++)
            if (hn_graph_within(copy->graph, tables.items[i]->graph) &&
                is_transposed(matrix_of(copy), matrix_of(tables.items[i])))
                tie(copy, tables.items[i]);
    }
}
