/* A linear function is a graph with a weight on each edge, and an entry of its matrix is the sum
 * over the paths from a seed to a result. Taking out the inner vertices one by one, and joining the
 * edges around each, leaves the matrix. From the seeds on that is one mode of differentiation, and
 * from the results back the other; taking the cheapest vertex first is often better than both.
 * Each is tried, and the shortest code wins. */
#include "nest/linear.h"

#include "nest/weight.h"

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

typedef struct {
    enum { FROM_SEEDS, FROM_RESULTS, FEWEST_PRODUCTS, FEWEST_NEW_EDGES } kind;
    int growth; /* for the first two: a vertex that adds fewer edges than this does not wait */
} Order;

static const Order orders[] = {
    {FROM_SEEDS, 0},   {FROM_SEEDS, 3},      {FROM_SEEDS, 6},       {FROM_RESULTS, 0},
    {FROM_RESULTS, 3}, {FEWEST_PRODUCTS, 0}, {FEWEST_NEW_EDGES, 0},
};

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

/* ---- The graph ---- */

static Vertex *new_vertex(Network *network, int seed, int result) {
    Vertex *vertex = NEW(network->graph->arena, Vertex);
    *vertex = (Vertex){.seed = seed, .result = result, .number = network->all.count};
    PUSH(network->graph->arena, network->all, vertex);
    return vertex;
}

static void add_edge(Network *network, Vertex *from, Vertex *to, Weight weight) {
    if (!from || !weight.terms.count)
        return;
    if (to->joined && to->joined->from == from && !to->joined->is_gone) {
        add_weight(network->graph, &to->joined->weight, weight);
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
        Weight mask = weight_of(graph, cast_scalar(graph, is_taken, network->sort));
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
        add_edge(network, left, vertex, constant_weight(graph, network->sort, -1));
        return true;
    case SCALAR_ADD:
    case SCALAR_SUBTRACT:
        add_edge(network, left, vertex, constant_weight(graph, network->sort, 1));
        add_edge(network, right, vertex,
                 constant_weight(graph, network->sort, scalar->kind == SCALAR_ADD ? 1 : -1));
        return left && right;
    case SCALAR_MULTIPLY:
    case SCALAR_DIVIDE:
        if (!other || (right && (left || scalar->kind == SCALAR_DIVIDE)))
            return false;
        if (scalar->kind == SCALAR_DIVIDE)
            other = COMBINE(graph, DIVIDE, constant_scalar(graph, other->sort, 1), other);
        add_edge(network, left ? left : right, vertex, weight_of(graph, other));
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
        add_edge(network, from, new_vertex(network, -1, i),
                 constant_weight(network->graph, network->sort, 1));
    }
    return true;
}

/* ---- Taking vertices out ---- */

static int64_t price_of(const Network *network, const Vertex *vertex) {
    int64_t products = (int64_t)vertex->in_count * vertex->out_count;
    int64_t growth = products - vertex->in_count - vertex->out_count;
    int64_t scale = 2 * (int64_t)network->all.count;
    Order order = network->order;
    if (order.kind == FEWEST_PRODUCTS)
        return products * scale + vertex->number;
    if (order.kind == FEWEST_NEW_EDGES)
        return growth * scale - vertex->number;
    return (growth < order.growth ? growth : order.growth) * scale +
           (order.kind == FROM_SEEDS ? vertex->number : -vertex->number);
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
    for (int i = 0; vertex->out.count > 1 && i < vertex->in.count; i++)
        close_weight(network->graph, &vertex->in.items[i]->weight);
    for (int i = 0; vertex->in.count > 1 && i < vertex->out.count; i++)
        close_weight(network->graph, &vertex->out.items[i]->weight);
    EACH(in, vertex->in) {
        in->is_gone = true;
        in->from->out_count--;
        drop_gone(&in->from->out);
        EACH(sibling, in->from->out)
            sibling->to->joined = sibling;
        EACH(out, vertex->out)
            add_edge(network, in->from, out->to,
                     multiply_weights(network->graph, in->weight, out->weight));
        network->products += vertex->out.count;
        offer(network, in->from);
    }
    EACH(out, vertex->out) {
        out->is_gone = true;
        out->to->in_count--;
        offer(network, out->to);
    }
}

/* Either triangle of a symmetric matrix gives the upper one, and they may differ in cost. */
static Coefficients read_off(Network *network, bool is_mirrored) {
    Coefficients found = {0};
    EACH(vertex, network->all) {
        for (int i = 0; vertex->result >= 0 && i < vertex->in.count; i++) {
            const Edge *edge = vertex->in.items[i];
            int ends[] = {edge->from->seed, vertex->result};
            Coefficient entry = {ends[is_mirrored], ends[!is_mirrored], NULL};
            if (edge->is_gone || (network->function->is_symmetric && entry.seed > entry.result))
                continue;
            entry.value = weight_scalar(network->graph, edge->weight);
            if (!is_exactly(entry.value, 0))
                PUSH(network->graph->arena, found, entry);
        }
    }
    return found;
}

/* Returns about how many instructions they then take. */
static int64_t polish(Graph *graph, Coefficients coefficients, int first) {
    Scalars values = {0};
    EACH(coefficient, coefficients)
        PUSH(graph->arena, values, coefficient.value);
    share_constants(graph, values, first);
    for (int i = 0; i < values.count; i++)
        coefficients.items[i].value = values.items[i];
    return estimate_instructions(graph, values);
}

bool find_coefficients(Graph *graph, const LinearFunction *function, Coefficients *coefficients) {
    Scalars parts = scalars_under(graph, function->results);
    int first = graph->scalar_count;
    int64_t least = INT64_MAX;
    for (int i = 0; i < COUNT_OF(orders); i++) {
        Network network = {.graph = graph, .function = function, .order = orders[i]};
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
        for (int side = 0; !network.heap.count && side <= function->is_symmetric; side++) {
            Coefficients found = read_off(&network, side);
            int64_t cost = polish(graph, found, first);
            if (cost < least)
                *coefficients = found;
            least = cost < least ? cost : least;
        }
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
