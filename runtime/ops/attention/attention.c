/* dropout(softmax(scale * query @ key^T + mask)) @ value, and its gradients. Only a tile of the
 * scores is in memory at a time: those of a few queries, up to the last key that one of them sees.
 * The backward kernel computes them again, and drops the same ones. */
#include "heap/memory.h"
#include "ops/attention/offset.h"
#include "ops/attention/routines.h"
#include "ops/matmul/gemm.h"
#include "ops/support.h"

#include <string.h>

/* The softmax of a score costs as much as that many more terms in its product. */
enum { SOFTMAX_DEPTH = 64 };
/* Products are quicker on tall tiles, while short ones follow the edge of a mask more closely. */
enum { SHORT_TILE = 32, TALL_TILE = 64, FEW_QUERIES = 512 };
/* The pieces of work that the gradient of a mask should leave for threads. */
enum { ENOUGH_PIECES = 16 };
enum { QUERY, KEY, VALUE, GRADIENT, OPERANDS };
/* A thread's buffers. Every tile reads the keys and the values, so they are laid out for it once.
 */
enum { WEIGHTS, SLOPES, KEY_COLUMNS, VALUE_COLUMNS, ROWS, BUFFERS };

typedef struct {
    const dv_tensor *operands[OPERANDS]; /* with no GRADIENT in the forward kernel */
    const dv_tensor *mask;               /* NULL, or with the shape of the scores */
    const dv_tensor *seeds;              /* NULL, or those of dropout */
    dv_tensor *results[GRADIENT];        /* the output alone, or a gradient per operand */
    dv_dtype dtype;
    int64_t element_size;
    dv_scalar scale;
    double dropout_p;
    bool is_causal;
    int64_t tile_rows;
    int64_t stride;               /* of a buffer's rows, if it has a column for each key */
    int64_t offsets[BUFFERS + 1]; /* in bytes */
} attention;

/* The heads that share a matrix of the mask are split into teams, and its rows into as many bands.
 * In each round every team adds to the gradient of another band. So no two write to the same place,
 * and the order of the sums does not depend on the threads. */
typedef struct {
    const attention *work;
    dv_tensor *gradient;
    int64_t matrices, heads; /* of the mask, and for each of those */
    int64_t tiles, teams;    /* for each matrix */
    int64_t round;
} mask_gradient;

typedef struct {
    dv_matrix operands[OPERANDS], results[GRADIENT], mask, seeds;
    dv_matrix for_mask;                   /* what the slopes are added to, unless `data` is NULL */
    dv_matrix key_columns, value_columns; /* the transposes */
} head;

static dv_matrix matrix_of_head(const dv_tensor *tensor, int64_t index) {
    dv_matrix matrix = tensor ? dv_matrix_at(tensor, index) : (dv_matrix){0};
    if (matrix.columns == 0)
        matrix.row_stride = matrix.column_stride = 0;
    return matrix;
}

static dv_matrix rows_of(const attention *work, dv_matrix matrix, int64_t start, int64_t count) {
    return dv_row_range(matrix, start, start + count, (size_t)work->element_size);
}

static dv_matrix first_columns(dv_matrix matrix, int64_t count) {
    matrix.columns = count;
    return matrix;
}

/* A copy in one of the buffers, unless that has no room because it would not pay. */
static dv_matrix laid_out(const attention *work, dv_matrix source, char *scratch, int buffer) {
    if (work->offsets[buffer] == work->offsets[buffer + 1])
        return source;
    int64_t stride = buffer == ROWS ? source.columns : work->stride;
    dv_copy_block_for(work->dtype)(scratch + work->offsets[buffer], stride, &source);
    return (dv_matrix){scratch + work->offsets[buffer], source.rows, source.columns, stride, 1};
}

/* The rows of the values are multiplied in the forward kernel, and those of the keys in the other.
 */
static int read_by_rows(const attention *work) {
    return work->operands[GRADIENT] ? KEY : VALUE;
}

static head open_head(const attention *work, int64_t index, char *scratch) {
    head part = {.mask = matrix_of_head(work->mask, index),
                 .seeds = matrix_of_head(work->seeds, index)};
    for (int i = QUERY; i < OPERANDS; i++)
        part.operands[i] = matrix_of_head(work->operands[i], index);
    for (int i = QUERY; i < GRADIENT; i++)
        part.results[i] = matrix_of_head(work->results[i], index);
    part.key_columns = laid_out(work, dv_transposed(part.operands[KEY]), scratch, KEY_COLUMNS);
    part.value_columns =
        laid_out(work, dv_transposed(part.operands[VALUE]), scratch, VALUE_COLUMNS);
    dv_matrix *rows = &part.operands[read_by_rows(work)];
    *rows = laid_out(work, *rows, scratch, ROWS);
    return part;
}

/* The gradients that every tile adds to. */
static void clear_sums(const attention *work, const head *part) {
    for (int i = KEY; i <= VALUE; i++) {
        dv_matrix sums = part->results[i];
        if (sums.columns > 0)
            memset((void *)sums.data, 0, (size_t)(sums.rows * sums.columns * work->element_size));
    }
}

static void multiply(const attention *work, dv_scalar alpha, dv_matrix left, dv_matrix right,
                     bool accumulates, dv_matrix result) {
    dv_multiply_matrices((dv_product){work->dtype, alpha, dv_int(accumulates), left, right,
                                      (void *)result.data, .result_stride = result.row_stride});
}

/* The tile of the queries from `first` on. It has at least one column. */
static dv_score_tile tile_from(const attention *work, const head *part, int64_t first,
                               char *scratch) {
    int64_t keys = part->operands[KEY].rows;
    dv_score_tile tile = {
        .weights = scratch + work->offsets[WEIGHTS],
        .slopes = work->operands[GRADIENT] ? scratch + work->offsets[SLOPES] : NULL,
        .rows = dv_smaller(work->tile_rows, part->operands[QUERY].rows - first),
        .stride = work->stride,
        .first_length = work->is_causal ? first + 1 : keys,
    };
    tile.columns = dv_smaller(tile.first_length + tile.rows - 1, keys);
    if (work->mask) {
        dv_dtype dtype = dv_dtype_of(work->mask);
        tile.mask = (dv_score_mask){
            dv_row_range(part->mask, first, first + tile.rows, dv_dtype_size(dtype)), dtype};
        dv_trim_tile_for(work->dtype)(&tile);
    }
    if (work->seeds)
        tile.dropout = (dv_weight_dropout){
            dv_row_range(part->seeds, first, first + tile.rows, sizeof(int64_t)), work->dropout_p};
    return tile;
}

static void attend_tile(const attention *work, const head *part, int64_t first, char *scratch) {
    dv_score_tile tile = tile_from(work, part, first, scratch);
    dv_matrix weights = {tile.weights, tile.rows, tile.columns, tile.stride, 1}, slopes = weights;
    dv_matrix query = rows_of(work, part->operands[QUERY], first, tile.rows);
    dv_matrix result = rows_of(work, part->results[QUERY], first, tile.rows);
    dv_matrix rows = rows_of(work, part->operands[read_by_rows(work)], 0, tile.columns);
    multiply(work, work->scale, query, first_columns(part->key_columns, tile.columns), false,
             weights);
    if (!tile.slopes) {
        dv_weigh_scores_for(work->dtype)(&tile);
        multiply(work, dv_int(1), weights, rows, false, result);
        return;
    }
    dv_matrix gradient = rows_of(work, part->operands[GRADIENT], first, tile.rows);
    slopes.data = tile.slopes;
    multiply(work, dv_int(1), gradient, first_columns(part->value_columns, tile.columns), false,
             slopes);
    dv_weigh_scores_for(work->dtype)(&tile);
    multiply(work, dv_int(1), dv_transposed(weights), gradient, true, part->results[VALUE]);
    multiply(work, work->scale, slopes, rows, false, result);
    multiply(work, work->scale, dv_transposed(slopes), query, true, part->results[KEY]);
    if (part->for_mask.data) {
        dv_matrix target = rows_of(work, part->for_mask, first, tile.rows);
        dv_add_to_rows_for(work->dtype)((void *)target.data, target.row_stride, &slopes);
    }
}

static void attend_heads(const void *context, int64_t start, int64_t end, void *scratch) {
    const attention *work = context;
    for (int64_t index = start; index < end; index++) {
        head part = open_head(work, index, scratch);
        clear_sums(work, &part);
        for (int64_t first = 0; first < part.operands[QUERY].rows; first += work->tile_rows)
            attend_tile(work, &part, first, scratch);
    }
}

/* Among all heads, the place of one of those that share a matrix of the mask. */
static int64_t index_of_head(const mask_gradient *plan, int64_t matrix, int64_t member) {
    const int64_t *sizes = dv_shape(plan->work->mask).items;
    dv_ints own = dv_shape(plan->gradient);
    int64_t index = 0, stride = 1;
    for (int64_t dim = own.count - 3; dim >= 0; stride *= sizes[dim--]) {
        int64_t *rest = own.items[dim] == 1 ? &member : &matrix;
        index += *rest % sizes[dim] * stride;
        *rest /= sizes[dim];
    }
    return index;
}

static void attend_bands(const void *context, int64_t start, int64_t end, void *scratch) {
    const mask_gradient *plan = context;
    const attention *work = plan->work;
    for (int64_t item = start; item < end; item++) {
        int64_t matrix = item % plan->matrices, team = item / plan->matrices;
        for (int64_t member = team; member < plan->heads; member += plan->teams) {
            head part = open_head(work, index_of_head(plan, matrix, member), scratch);
            part.for_mask = dv_matrix_at(plan->gradient, matrix);
            part.for_mask.row_stride *= part.for_mask.rows > 1;
            if (plan->round == 0)
                clear_sums(work, &part);
            /* A band is every so many tiles, which is even work under a causal mask too. */
            for (int64_t tile = (team + plan->round) % plan->teams; tile < plan->tiles;
                 tile += plan->teams)
                attend_tile(work, &part, tile * work->tile_rows, scratch);
        }
    }
}

static void attend_in_rounds(dv_scope *scope, const attention *work, dv_tensor *for_mask,
                             int64_t heads, int64_t head_cost) {
    dv_matrix each = dv_matrix_of(for_mask);
    int64_t matrices = dv_numel(for_mask) / each.rows / each.columns;
    int64_t tiles = (dv_matrix_of(work->mask).rows - 1) / work->tile_rows + 1;
    mask_gradient plan = {work, for_mask, matrices, heads / matrices, tiles, .teams = 1};
    if (each.rows > 1)
        plan.teams = dv_smaller(dv_smaller(plan.heads, tiles), (ENOUGH_PIECES - 1) / matrices + 1);
    int64_t members = plan.heads / plan.teams;
    int64_t cost = dv_smaller(head_cost / plan.teams, INT64_MAX / members) * members;
    for (; plan.round < plan.teams && !dv_failed(scope); plan.round++)
        dv_share_work(scope, attend_bands, &plan, plan.teams * matrices, cost,
                      work->offsets[BUFFERS]);
}

static void plan_buffers(attention *work, int64_t queries) {
    dv_matrix key = dv_matrix_of(work->operands[KEY]), value = dv_matrix_of(work->operands[VALUE]);
    dv_matrix rows = dv_matrix_of(work->operands[read_by_rows(work)]);
    bool is_backward = work->operands[GRADIENT];
    bool follows_edge = work->is_causal && queries <= FEW_QUERIES;
    work->tile_rows = dv_smaller(follows_edge ? SHORT_TILE : TALL_TILE, queries);
    /* An odd number of cache lines, so that rows do not evict each other. */
    int64_t lanes = DV_WIDEST_VECTOR / work->element_size;
    work->stride = ((key.rows + lanes - 1) / lanes | 1) * lanes;
    bool rereads = work->tile_rows < queries;
    const int64_t counts[BUFFERS] = {
        [WEIGHTS] = work->tile_rows * work->stride,
        [SLOPES] = is_backward ? work->tile_rows * work->stride : 0,
        [KEY_COLUMNS] = rereads ? key.columns * work->stride : 0,
        [VALUE_COLUMNS] = rereads && is_backward ? value.columns * work->stride : 0,
        [ROWS] = rereads && (rows.row_stride != rows.columns || rows.column_stride != 1)
                     ? rows.rows * rows.columns
                     : 0,
    };
    for (int i = 0; i < BUFFERS; i++)
        work->offsets[i + 1] = work->offsets[i] + counts[i] * work->element_size;
}

/* Checks that the operands have one batch and dtype, and gives the shape of the output. */
static bool check_operands(dv_scope *scope, const attention *work, dv_geometry *shape) {
    const dv_tensor *query = work->operands[QUERY], *key = work->operands[KEY];
    const dv_tensor *value = work->operands[VALUE];
    *shape = dv_geometry_of(query);
    int64_t rank = shape->rank;
    bool matches = rank >= 2 && dv_rank(key) == rank && dv_rank(value) == rank &&
                   dv_dtype_of(key) == work->dtype && dv_dtype_of(value) == work->dtype;
    if (matches) {
        shape->sizes[rank - 2] = dv_line_length(key, rank - 2);
        matches = dv_has_shape(key, dv_geometry_shape(shape));
        shape->sizes[rank - 1] = dv_line_length(value, rank - 1);
        matches = matches && dv_has_shape(value, dv_geometry_shape(shape));
        shape->sizes[rank - 2] = dv_line_length(query, rank - 2);
    }
    return DV_REQUIRE(scope, matches, "a query of %s does not match keys of %s and values of %s",
                      dv_describe(query).text, dv_describe(key).text, dv_describe(value).text);
}

/* The mask has the rank of the output, and is broadcast to a column for each key. */
static bool check_mask(dv_scope *scope, attention *work, const dv_tensor *mask,
                       dv_geometry scores) {
    if (mask == DV_NONE)
        return true;
    scores.sizes[scores.rank - 1] = dv_matrix_of(work->operands[KEY]).rows;
    dv_geometry own = dv_geometry_of(mask);
    bool matches = own.rank == scores.rank;
    for (int64_t dim = 0; matches && dim < own.rank; dim++) {
        matches = own.sizes[dim] == 1 || own.sizes[dim] == scores.sizes[dim];
        own.strides[dim] *= own.sizes[dim] > 1;
        own.sizes[dim] = scores.sizes[dim];
    }
    if (!DV_REQUIRE(scope, matches, "a mask of %s does not match scores of shape %s",
                    dv_describe(mask).text, dv_describe_ints(dv_geometry_shape(&scores)).text) ||
        (dv_dtype_of(mask) != DV_BOOL && !dv_require_dtype(scope, "mask", mask, work->dtype)))
        return false;
    work->mask = dv_view_with_geometry(scope, mask, &own);
    return work->mask;
}

static bool check_dropout(dv_scope *scope, attention *work, const dv_tensor *seeds, double p,
                          dv_geometry shape) {
    if (seeds == DV_NONE)
        return true;
    shape.sizes[shape.rank - 1] = 2;
    work->seeds = seeds;
    work->dropout_p = p;
    return DV_REQUIRE(scope, p >= 0 && p <= 1, "%g is not a probability", p) &&
           dv_require_shape(scope, "seeds", seeds, dv_geometry_shape(&shape));
}

static attention describe(const dv_tensor *query, const dv_tensor *key, const dv_tensor *value,
                          bool is_causal, double scale) {
    dv_dtype dtype = dv_dtype_of(query);
    return (attention){.operands = {query, key, value},
                       .dtype = dtype,
                       .element_size = (int64_t)dv_dtype_size(dtype),
                       .scale = dv_float(scale),
                       .is_causal = is_causal};
}

/* `output` is the output or its gradient. With no keys or no output, the results are zero.
 * `for_mask` is NULL, or zeros that become the gradient of the mask. */
static void attend(dv_scope *scope, attention *work, const dv_tensor *output, dv_tensor *for_mask) {
    if (dv_failed(scope))
        return;
    dv_matrix each = dv_matrix_of(output), key = dv_matrix_of(work->operands[KEY]);
    if (dv_numel(output) == 0 || key.rows == 0) {
        for (int i = QUERY; i < GRADIENT; i++)
            dv_fill_elements(work->results[i], dv_int(0));
        return;
    }
    if (!DV_REQUIRE(scope, key.rows <= INT32_MAX, "there are more than %d keys", INT32_MAX))
        return;
    int64_t seen = work->is_causal ? each.rows : key.rows;
    /* After dropout the weights do not add up to 1, so an offset of the values counts. */
    int last = work->operands[GRADIENT] && !work->seeds ? VALUE : KEY;
    for (int i = KEY; i <= last && !dv_failed(scope); i++)
        work->operands[i] = dv_without_offset(scope, work->operands[i], seen, work->mask);
    if (dv_failed(scope))
        return;
    plan_buffers(work, each.rows);
    int64_t heads = dv_numel(output) / each.rows / each.columns;
    int64_t cost = dv_product_cost(each.rows, key.columns + each.columns + SOFTMAX_DEPTH, key.rows);
    /* What is added to all the scores of a query changes nothing. */
    if (for_mask && dv_matrix_of(for_mask).columns > 1)
        attend_in_rounds(scope, work, for_mask, heads, cost);
    else
        dv_share_work(scope, attend_heads, work, heads, cost, work->offsets[BUFFERS]);
}

dv_tensor *dv_attend_cpu(dv_scope *scope, dv_tensor *query, dv_tensor *key, dv_tensor *value,
                         dv_tensor *mask, dv_tensor *seeds, double dropout_p, bool is_causal,
                         double scale) {
    attention work = describe(query, key, value, is_causal, scale);
    dv_geometry shape;
    if (!check_operands(scope, &work, &shape) || !check_mask(scope, &work, mask, shape) ||
        !check_dropout(scope, &work, seeds, dropout_p, shape))
        return NULL;
    dv_tensor *output = work.results[0] =
        dv_new_tensor(scope, work.dtype, dv_geometry_shape(&shape));
    attend(scope, &work, output, NULL);
    return output;
}

dv__attend_backward_in_tiles_result
dv_attend_backward_cpu(dv_scope *scope, dv_tensor *grad_output, dv_tensor *query, dv_tensor *key,
                       dv_tensor *value, dv_tensor *mask, dv_tensor *seeds, double dropout_p,
                       bool is_causal, double scale, bool learns_mask) {
    attention work = describe(query, key, value, is_causal, scale);
    work.operands[GRADIENT] = grad_output;
    dv_geometry shape;
    if (!check_operands(scope, &work, &shape) || !check_mask(scope, &work, mask, shape) ||
        !check_dropout(scope, &work, seeds, dropout_p, shape) ||
        !dv_require_shape(scope, "grad_output", grad_output, dv_geometry_shape(&shape)) ||
        !dv_require_dtype(scope, "grad_output", grad_output, work.dtype))
        return (dv__attend_backward_in_tiles_result){0};
    for (int i = QUERY; i < GRADIENT; i++)
        work.results[i] = dv_new_tensor(scope, work.dtype, dv_shape(work.operands[i]));
    learns_mask = learns_mask && work.mask && dv_dtype_of(mask) != DV_BOOL;
    shape.sizes[shape.rank - 1] = 0;
    dv_tensor *for_mask =
        dv_new_zeroed(scope, work.dtype, learns_mask ? dv_shape(mask) : dv_geometry_shape(&shape));
    attend(scope, &work, grad_output, learns_mask ? for_mask : NULL);
    return (dv__attend_backward_in_tiles_result){work.results[QUERY], work.results[KEY],
                                                 work.results[VALUE], for_mask};
}
