/* A linear function is a graph with a weight on each edge, and an entry of its matrix is the sum
 * over the paths from a seed to a result. Taking out the inner vertices one by one, and joining the
 * edges around each, leaves the matrix. From the seeds on that is one mode of differentiation, and
 * from the results back the other; the vertex with the fewest products first is mostly better than
 * both. All three are tried. */
#include "nest/linear.h"

#include <math.h>

/* `factor * value`; a NULL value is 1. Constants stay apart, so that they cost nothing on a path.
 */
typedef struct {
    double factor;
    Scalar *value;
    bool is_strong; /* a zero on either side of it annuls even an infinity, as a mask does */
} Weight;

typedef struct Vertex Vertex;

typedef struct {
    Vertex *from;
    Vertex *to;
    Weight weight;
    bool is_gone;
} Edge;

typedef VECTOR(Edge *) Edges;

struct Vertex {
    Edges in, out; /* with some that are gone */
    int in_count, out_count;
    int seed, result; /* its position, or -1 */
    int number;
    bool is_gone;
    Edge *joined; /* to it from the vertex that is being joined, if that is the edge's `from` */
};

typedef enum { FROM_SEEDS, FROM_RESULTS, CHEAPEST_FIRST, ORDER_COUNT } Order;

typedef struct {
    int64_t price;
    Vertex *vertex;
} Candidate;

typedef struct {
    Graph *graph;
    const LinearFunction *function;
    Sort sort;
    Order order;
    Map vertices; /* from the scalars that depend on the seeds */
    VECTOR(Vertex *) all;
    VECTOR(Candidate) heap;
    int64_t products;
} Network;

/* ---- Weights ---- */

static Weight weight_of(Scalar *value) {
    if (is_known(value))
        return (Weight){value->real, NULL, false};
    bool is_scaled = value->kind == SCALAR_MULTIPLY && is_known(value->operands[0]);
    if (value->kind != SCALAR_NEGATE && !is_scaled)
        return (Weight){1, value, false};
    Weight weight = weight_of(value->operands[is_scaled]);
    weight.factor *= is_scaled ? value->operands[0]->real : -1;
    return weight;
}

static Scalar *scalar_of(const Network *network, Weight weight) {
    Scalar *factor = constant_scalar(network->graph, network->sort, weight.factor);
    return weight.value ? COMBINE(network->graph, MULTIPLY, factor, weight.value) : factor;
}

static bool is_mask(const Scalar *value) {
    return value->kind == SCALAR_SELECT && is_known(value->operands[1]) &&
           is_known(value->operands[2]);
}

static Scalar *multiply_values(Graph *graph, Scalar *left, Scalar *right, bool is_strong) {
    if (is_mask(right) && !is_mask(left))
        return multiply_values(graph, right, left, is_strong);
    Scalar *zero = constant_scalar(graph, left->sort, 0);
    if (is_mask(left)) {
        Scalar *sides[2];
        for (int side = 0; side < 2; side++)
            sides[side] = is_exactly(left->operands[1 + side], 0)
                              ? zero
                              : COMBINE(graph, MULTIPLY, left->operands[1 + side], right);
        return select_scalar(graph, left->operands[0], sides[0], sides[1]);
    }
    Scalar *product = COMBINE(graph, MULTIPLY, left, right);
    if (!is_strong)
        return product;
    Scalar *has_zero =
        COMBINE(graph, OR, COMBINE(graph, EQUAL, left, zero), COMBINE(graph, EQUAL, right, zero));
    return select_scalar(graph, has_zero, zero, product);
}

/* Far from 1, a constant could leave the range where the whole product does not. */
static Weight settled(const Network *network, Weight weight) {
    double size = fabs(weight.factor);
    double limit = network->sort == SORT_FLOAT32 ? 1e8 : 1e30;
    if (size == 0 || (size < limit && size > 1 / limit))
        return weight;
    return (Weight){1, scalar_of(network, weight), weight.is_strong};
}

static Weight multiply_weights(const Network *network, Weight left, Weight right) {
    Weight product = {left.factor * right.factor, left.value ? left.value : right.value,
                      left.is_strong || right.is_strong};
    if (left.value && right.value)
        product.value = multiply_values(network->graph, left.value, right.value, product.is_strong);
    return settled(network, product);
}

static Weight add_weights(const Network *network, Weight left, Weight right) {
    Weight sum = {left.factor + right.factor, left.value, left.is_strong || right.is_strong};
    if (left.value == right.value)
        return sum;
    /* A factor that is taken out of one term leaves a single multiply-add. */
    sum.factor = left.value ? left.factor : right.factor;
    if (!isfinite(sum.factor) || sum.factor == 0 || fabs(right.factor) == 1 ||
        fabs(left.factor) == 1)
        sum.factor = 1;
    left.factor /= sum.factor;
    right.factor /= sum.factor;
    sum.value = COMBINE(network->graph, ADD, scalar_of(network, left), scalar_of(network, right));
    return sum;
}

/* ---- The graph ---- */

static Vertex *new_vertex(Network *network, int seed, int result) {
    Vertex *vertex = NEW(network->graph->arena, Vertex);
    *vertex = (Vertex){.seed = seed, .result = result, .number = network->all.count};
    PUSH(network->graph->arena, network->all, vertex);
    return vertex;
}

static void add_edge(Network *network, Vertex *from, Vertex *to, Weight weight) {
    if (!from || weight.factor == 0)
        return;
    if (to->joined && to->joined->from == from && !to->joined->is_gone) {
        to->joined->weight = add_weights(network, to->joined->weight, weight);
        return;
    }
    Edge *edge = to->joined = NEW(network->graph->arena, Edge);
    *edge = (Edge){from, to, weight, false};
    PUSH(network->graph->arena, from->out, edge);
    PUSH(network->graph->arena, to->in, edge);
    from->out_count++;
    to->in_count++;
}

static Vertex *vertex_of(const Network *network, const Scalar *scalar) {
    return map_get(&network->vertices, scalar);
}

/* A formula may test a gradient, to give 0 where it is 0. For seeds in general position no such
 * test holds. NULL for a test of another kind, which is not linear. */
static Scalar *in_general(Network *network, Scalar *condition) {
    if (!vertex_of(network, condition))
        return condition;
    if (condition->kind == SCALAR_EQUAL)
        return truth_scalar(network->graph, condition->operands[0] == condition->operands[1]);
    Scalar *parts[2] = {NULL, NULL};
    for (int i = 0; i < condition->count && i < 2; i++) {
        if (condition->operands[i]->sort != SORT_BOOL ||
            !(parts[i] = in_general(network, condition->operands[i])))
            return NULL;
    }
    return rebuild_scalar(network->graph, condition, parts);
}

static bool connect_choice(Network *network, const Scalar *choice, Vertex *vertex) {
    Graph *graph = network->graph;
    Scalar *condition = in_general(network, choice->operands[0]);
    for (int side = 1; condition && side <= 2; side++) {
        Vertex *from = vertex_of(network, choice->operands[side]);
        if (!from && !is_exactly(choice->operands[side], 0))
            return false;
        Scalar *is_taken = side == 1 ? condition : not_scalar(graph, condition);
        Weight mask = weight_of(cast_scalar(graph, is_taken, network->sort));
        mask.is_strong = true;
        add_edge(network, from, vertex, mask);
        for (int i = 0; from && condition != choice->operands[0] && i < from->in.count; i++)
            from->in.items[i]->weight.is_strong = true;
    }
    return condition;
}

/* Returns whether the scalar is linear in the seeds. */
static bool connect(Network *network, const Scalar *scalar, Vertex *vertex) {
    Graph *graph = network->graph;
    Vertex *left = vertex_of(network, scalar->operands[0]);
    Vertex *right = scalar->count > 1 ? vertex_of(network, scalar->operands[1]) : NULL;
    Scalar *other = scalar->count > 1 ? scalar->operands[left != NULL] : NULL;
    switch (scalar->sort == network->sort ? scalar->kind : SCALAR_CAST) {
    case SCALAR_NEGATE:
        add_edge(network, left, vertex, (Weight){.factor = -1});
        return true;
    case SCALAR_ADD:
    case SCALAR_SUBTRACT:
        add_edge(network, left, vertex, (Weight){.factor = 1});
        add_edge(network, right, vertex, (Weight){.factor = scalar->kind == SCALAR_ADD ? 1 : -1});
        return left && right;
    case SCALAR_MULTIPLY:
    case SCALAR_DIVIDE:
        if (!other || (right && (left || scalar->kind == SCALAR_DIVIDE)))
            return false;
        if (scalar->kind == SCALAR_DIVIDE)
            other = COMBINE(graph, DIVIDE, constant_scalar(graph, other->sort, 1), other);
        add_edge(network, left ? left : right, vertex, settled(network, weight_of(other)));
        return true;
    case SCALAR_SELECT:
        return connect_choice(network, scalar, vertex);
    default:
        return scalar->sort == SORT_BOOL;
    }
}

static bool build_network(Network *network, Scalars parts) {
    Arena *arena = network->graph->arena;
    const LinearFunction *function = network->function;
    for (int i = 0; i < function->seeds.count; i++)
        map_set(arena, &network->vertices, function->seeds.items[i], new_vertex(network, i, -1));
    EACH(part, parts) {
        bool is_moving = false;
        for (int i = 0; i < part->count; i++)
            is_moving |= vertex_of(network, part->operands[i]) != NULL;
        Vertex *vertex = is_moving ? new_vertex(network, -1, -1) : NULL;
        if (vertex && !connect(network, part, vertex))
            return false;
        if (vertex)
            map_set(arena, &network->vertices, part, vertex);
    }
    for (int i = 0; i < function->results.count; i++) {
        Vertex *from = vertex_of(network, function->results.items[i]);
        if (!from && !is_exactly(function->results.items[i], 0))
            return false;
        add_edge(network, from, new_vertex(network, -1, i), (Weight){.factor = 1});
    }
    return true;
}

/* ---- Taking vertices out ---- */

static int64_t price_of(const Network *network, const Vertex *vertex) {
    int64_t products = (int64_t)vertex->in_count * vertex->out_count;
    if (network->order != CHEAPEST_FIRST)
        return products <= 1                  ? INT32_MIN
               : network->order == FROM_SEEDS ? vertex->number
                                              : -vertex->number;
    return (products - vertex->in_count - vertex->out_count) * network->all.count + vertex->number;
}

static void offer(Network *network, Vertex *vertex) {
    if (vertex->seed >= 0 || vertex->result >= 0)
        return;
    Candidate candidate = {price_of(network, vertex), vertex};
    PUSH(network->graph->arena, network->heap, candidate);
    Candidate *heap = network->heap.items;
    int at = network->heap.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].price > candidate.price; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = candidate;
}

static Candidate take_cheapest(Network *network) {
    Candidate *heap = network->heap.items;
    Candidate cheapest = heap[0];
    Candidate last = heap[--network->heap.count];
    int at = 0;
    for (int child = 1; child < network->heap.count; child = 2 * at + 1) {
        child += child + 1 < network->heap.count && heap[child + 1].price < heap[child].price;
        if (heap[child].price >= last.price)
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return cheapest;
}

static void drop_gone(Edges *edges) {
    int kept = 0;
    EACH(edge, *edges)
        if (!edge->is_gone)
            edges->items[kept++] = edge;
    edges->count = kept;
}

static void take_out(Network *network, Vertex *vertex) {
    drop_gone(&vertex->in);
    drop_gone(&vertex->out);
    vertex->is_gone = true;
    EACH(in, vertex->in) {
        in->is_gone = true;
        in->from->out_count--;
        drop_gone(&in->from->out);
        EACH(sibling, in->from->out)
            sibling->to->joined = sibling;
        EACH(out, vertex->out)
            add_edge(network, in->from, out->to,
                     multiply_weights(network, in->weight, out->weight));
        network->products += vertex->out.count;
        offer(network, in->from);
    }
    EACH(out, vertex->out) {
        out->is_gone = true;
        out->to->in_count--;
        offer(network, out->to);
    }
}

static Coefficients read_off(Network *network) {
    Coefficients found = {0};
    EACH(vertex, network->all) {
        for (int i = 0; vertex->result >= 0 && i < vertex->in.count; i++) {
            const Edge *edge = vertex->in.items[i];
            Scalar *value = edge->is_gone ? NULL : scalar_of(network, edge->weight);
            if (value && !is_exactly(value, 0) &&
                (!network->function->is_symmetric || edge->from->seed <= vertex->result))
                PUSH(network->graph->arena, found,
                     (Coefficient){edge->from->seed, vertex->result, value});
        }
    }
    return found;
}

static int64_t cost_of(Graph *graph, Coefficients coefficients) {
    Scalars values = {0};
    EACH(coefficient, coefficients)
        PUSH(graph->arena, values, coefficient.value);
    Scalars parts = scalars_under(graph, values);
    int64_t cost = 0;
    EACH(part, parts)
        cost += scalar_cost(part);
    return cost;
}

bool find_coefficients(Graph *graph, const LinearFunction *function, Coefficients *coefficients) {
    Scalars parts = scalars_under(graph, function->results);
    int64_t least = INT64_MAX;
    for (Order order = 0; order < ORDER_COUNT; order++) {
        Network network = {.graph = graph, .function = function, .order = order};
        network.sort = function->seeds.count ? function->seeds.items[0]->sort : SORT_FLOAT64;
        if (!build_network(&network, parts))
            return false;
        EACH(vertex, network.all)
            offer(&network, vertex);
        while (network.heap.count && network.products <= function->budget) {
            Candidate next = take_cheapest(&network);
            if (!next.vertex->is_gone && next.price == price_of(&network, next.vertex))
                take_out(&network, next.vertex);
        }
        Coefficients found = network.heap.count ? (Coefficients){0} : read_off(&network);
        int64_t cost = network.heap.count ? INT64_MAX : cost_of(graph, found);
        if (cost < least)
            *coefficients = found;
        least = cost < least ? cost : least;
    }
    return least < INT64_MAX;
}

void find_pattern(Graph *graph, const LinearFunction *function, Coefficients *coefficients) {
    enum { WIDTH = 8 * sizeof(Mask) };
    Scalars parts = scalars_under(graph, function->results);
    Mask *reaches = NEW_ARRAY(graph->arena, Mask, graph->scalar_count);
    for (int first = 0; first < function->seeds.count; first += WIDTH) {
        for (int i = 0; i < function->seeds.count; i++)
            reaches[function->seeds.items[i]->id] =
                i >= first && i < first + WIDTH ? bit(i - first) : 0;
        EACH(part, parts) {
            if (part->kind == SCALAR_LOAD)
                continue;
            reaches[part->id] = 0;
            for (int i = 0; i < part->count; i++)
                reaches[part->id] |= reaches[part->operands[i]->id];
        }
        for (int i = 0; i < function->results.count; i++)
            for (Mask seeds = reaches[function->results.items[i]->id]; seeds; seeds &= seeds - 1)
                PUSH(graph->arena, *coefficients, (Coefficient){first + first_bit(seeds), i, NULL});
    }
}
