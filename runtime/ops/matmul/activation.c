/* A product and the fusion that reads it, a tile at a time, so that the fusion finds its input in
 * the cache. Where nothing else needs the product, it is only ever in the fusion's result. */
#include "heap/memory.h"
#include "loops/deferral.h"
#include "loops/elementwise/elementwise.h"
#include "ops/matmul/gemm.h"

enum {
    /* Each tile rearranges its columns of the right matrix again, so tiles are tall. */
    TILE_ROWS = 512,
    TILE_SIZE = 512 << 10,     /* in bytes, as is the next */
    SMALLEST_SIZE = 128 << 10, /* a smaller product stays in the cache anyway */
    FEWEST_COLUMNS = 16,
    DEEPEST = 512, /* beside more terms than this, a pass over the result costs nothing */
};

typedef struct {
    dv_deferral methods;
    bool is_read_once;
    bool is_needed;            /* after the fusion that is about to run */
    const dv_storage *storage; /* of the product; NULL until a kernel has left it one */
    dv_product product;
    dv_tensor *operands[DV_PRODUCT_OPERANDS];
} deferral;

static deferral *deferral_of(const dv_scope *scope) {
    return (deferral *)scope->deferral;
}

static void release(dv_scope *scope) {
    deferral *waiting = deferral_of(scope);
    scope->deferral = NULL;
    for (int i = 0; waiting->storage && i < DV_PRODUCT_OPERANDS; i++)
        dv_release(waiting->operands[i]);
    dv_deallocate(waiting, sizeof *waiting);
}

static void finish(dv_scope *scope) {
    const deferral *waiting = deferral_of(scope);
    if (waiting->storage && dv_is_usable(scope))
        dv_multiply_matrices(waiting->product);
    release(scope);
}

static bool take(dv_scope *scope, const dv_product *product, const dv_tensor *result,
                 const dv_tensor *const operands[DV_PRODUCT_OPERANDS]) {
    deferral *waiting = deferral_of(scope);
    if (!dv_dtype_is_floating(result->dtype) || product->left.columns > DEEPEST ||
        product->right.columns < FEWEST_COLUMNS || result->storage->size < SMALLEST_SIZE) {
        release(scope);
        return false;
    }
    waiting->storage = result->storage;
    waiting->product = *product;
    for (int i = 0; i < DV_PRODUCT_OPERANDS; i++)
        waiting->operands[i] = dv_retain((dv_tensor *)operands[i]);
    return true;
}

/* ---- The ops on the way ---- */

/* Else it might cast its inputs first, or give a symbolic zero without a fusion. */
static bool has_only_numbers_of(const dv_invocation *call, dv_dtype dtype) {
    for (int i = 0; i < call->op->schema.parameter_count; i++) {
        const dv_parameter *parameter = &call->op->schema.parameters[i];
        const dv_value *argument = &call->arguments[i];
        if (parameter->kind == DV_KIND_SCALAR && argument->scalar.kind == DV_SCALAR_COMPLEX)
            return false;
        if (dv_is_one_tensor(parameter) && argument->tensor != DV_NONE &&
            (argument->tensor->storage == &dv_zero_storage ||
             (argument->tensor->dtype != dtype && !dv_is_condition(parameter))))
            return false;
    }
    return true;
}

static bool saves(const dv_invocation *call, const dv_storage *storage) {
    const dv_derivative *derivative = call->op->derivative;
    for (int i = 0; derivative && i < call->op->schema.parameter_count; i++)
        if (derivative->saved[i].values_for & call->with_history &&
            dv_is_one_tensor(&call->op->schema.parameters[i]) &&
            call->arguments[i].tensor->storage == storage)
            return true;
    return false;
}

static void meet(dv_scope *scope, const dv_invocation *call) {
    deferral *waiting = deferral_of(scope);
    const dv_op *op = call->op;
    bool is_elementwise = op->form == DV_OP_ELEMENTWISE;
    bool passes = !waiting->storage || op->form == DV_OP_VIEW ||
                  (op->batching && op->batching->kind == DV_BATCHING_POINTWISE) ||
                  (is_elementwise && has_only_numbers_of(call, waiting->product.dtype));
    if (call->kinds || !passes)
        finish(scope);
    else
        waiting->is_needed =
            !waiting->is_read_once || !is_elementwise || saves(call, waiting->storage);
}

/* ---- Tiles ---- */

typedef struct {
    dv_scope *scope;
    const dv_fused *kernel;
    const dv_value *in;
    dv_product product;
    int operand_count;
    const dv_tensor *operands[DV_MAX_OPERANDS]; /* the inputs, then the outputs */
    dv_matrix matrices[DV_MAX_OPERANDS];        /* each as one of the product's shape */
} job;

static void multiply_tile(dv_product tile, int64_t row, int64_t column, const int64_t *sizes) {
    dv_narrow_product(&tile, true, row, row + sizes[0]);
    dv_narrow_product(&tile, false, column, column + sizes[1]);
    dv_multiply_matrices(tile);
}

static void fuse_tile(const job *work, int64_t row, int64_t column, const int64_t *sizes) {
    dv_tensor headers[DV_MAX_OPERANDS], *operands[DV_MAX_OPERANDS];
    int64_t layouts[DV_MAX_OPERANDS][4];
    for (int i = 0; i < work->operand_count; i++) {
        const dv_tensor *whole = work->operands[i];
        const dv_matrix *matrix = &work->matrices[i];
        operands[i] = (dv_tensor *)whole;
        if (!whole || whole == DV_NONE)
            continue;
        int64_t *layout = layouts[i];
        layout[0] = sizes[0];
        layout[1] = sizes[1];
        layout[2] = matrix->row_stride;
        layout[3] = matrix->column_stride;
        headers[i] =
            (dv_tensor){.dtype = whole->dtype,
                        .rank = 2,
                        .numel = sizes[0] * sizes[1],
                        .sizes = layout,
                        .data = (char *)matrix->data + (row * layout[2] + column * layout[3]) *
                                                           dv_element_sizes[whole->dtype],
                        .storage = whole->storage,
                        .is_contiguous = layout[2] == sizes[1] && layout[3] == 1};
        operands[i] = &headers[i];
    }
    dv_run_on_operands(work->scope, work->kernel, work->product.dtype, work->in,
                       (dv_ints){sizes, 2}, sizes[0] * sizes[1], operands);
}

/* Equal steps of whole blocks, of about `longest` at most, that cover `length`. */
static int64_t even_step(int64_t length, int64_t longest) {
    int64_t steps = (length - 1) / longest + 1;
    return ((length - 1) / (steps * DV_PRODUCT_BLOCK) + 1) * DV_PRODUCT_BLOCK;
}

static void run_blocks(void *context, int64_t start, int64_t end, int part) {
    (void)part;
    const job *work = context;
    int64_t firsts[] = {0, 0}, ends[] = {work->product.left.rows, work->product.right.columns};
    int side = !dv_splits_by_rows(&work->product);
    firsts[side] = start * DV_PRODUCT_BLOCK;
    ends[side] = dv_smaller(ends[side], end * DV_PRODUCT_BLOCK);
    int64_t height = even_step(ends[0] - firsts[0], TILE_ROWS);
    int64_t width =
        even_step(ends[1] - firsts[1], TILE_SIZE / dv_element_sizes[work->product.dtype] / height);
    for (int64_t row = firsts[0]; row < ends[0]; row += height) {
        for (int64_t column = firsts[1]; column < ends[1]; column += width) {
            int64_t sizes[] = {dv_smaller(height, ends[0] - row),
                               dv_smaller(width, ends[1] - column)};
            multiply_tile(work->product, row, column, sizes);
            fuse_tile(work, row, column, sizes);
        }
    }
}

/* False unless it is as large as the product, or one row, column or number of that. */
static bool find_matrix(dv_matrix *matrix, const dv_tensor *tensor, const dv_product *product) {
    if (!dv_is_ordinary(tensor) || !tensor->is_contiguous || tensor->numel == 0)
        return false;
    int64_t columns = tensor->rank ? tensor->sizes[tensor->rank - 1] : 1;
    int64_t rows = tensor->numel / columns;
    *matrix = (dv_matrix){tensor->data, rows, columns, rows > 1 ? columns : 0, columns > 1};
    return (rows == 1 || rows == product->left.rows) &&
           (columns == 1 || columns == product->right.columns);
}

/* Returns the operands that are the product; none if the fusion cannot run in its tiles. */
static uint32_t find_matrices(job *work, const dv_storage *storage, dv_tensor *const *outputs) {
    const dv_fused *kernel = work->kernel;
    int64_t numel = work->product.left.rows * work->product.right.columns;
    uint32_t products = 0;
    for (int i = 0; i < work->operand_count; i++) {
        bool is_input = i < kernel->input_count;
        const dv_tensor *tensor = work->operands[i] =
            is_input ? work->in[kernel->inputs[i]].tensor : outputs[i - kernel->input_count];
        if (!tensor || tensor == DV_NONE)
            continue;
        bool is_product = tensor->storage == storage;
        if (!find_matrix(&work->matrices[i], tensor, &work->product) ||
            ((is_product || !is_input) && tensor->numel != numel))
            return 0;
        products |= (uint32_t)is_product << i;
    }
    return products;
}

/* The product goes where the fusion will overwrite it. */
static void redirect(job *work, uint32_t products, void *target) {
    dv_product *product = &work->product;
    if (!product->addend && dv_scalar_to_float(product->beta) != 0) {
        product->addend = product->result;
        product->addend_stride = product->result_stride;
    }
    product->result = target;
    for (; products; products &= products - 1)
        work->matrices[dv_first_bit(products)].data = target;
}

static bool fuse(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                 dv_ints shape, dv_tensor *const *outputs) {
    const deferral *waiting = deferral_of(scope);
    if (!waiting->storage)
        return false;
    job work = {scope, kernel, in, waiting->product,
                .operand_count = kernel->input_count + kernel->output_count};
    int64_t rows = work.product.left.rows, columns = work.product.right.columns;
    bool fits = dtype == work.product.dtype && !kernel->can_fail &&
                dv_checked_numel(scope, dtype, shape) == rows * columns;
    uint32_t products = fits ? find_matrices(&work, waiting->storage, outputs) : 0;
    if (!products) {
        finish(scope);
        return false;
    }
    if (!waiting->is_needed && outputs[0]->dtype == dtype)
        redirect(&work, products, outputs[0]->data);
    int64_t blocks;
    int parts = dv_count_product_parts(&work.product, &blocks);
    dv_parallel_for(parts, blocks, run_blocks, &work);
    release(scope);
    return true;
}

void dv_defer_product(dv_scope *scope, bool is_read_once) {
    dv_finish_product(scope);
    if (!dv_is_usable(scope) || scope->batch || scope->modes.tier)
        return;
    deferral *waiting = dv_allocate(scope, sizeof *waiting);
    if (!waiting)
        return;
    waiting->methods = (dv_deferral){take, meet, fuse, finish};
    waiting->is_read_once = is_read_once;
    waiting->is_needed = true;
    waiting->storage = NULL;
    scope->deferral = &waiting->methods;
}

void dv_finish_product(dv_scope *scope) {
    if (scope)
        dv_end_deferral(scope);
}
