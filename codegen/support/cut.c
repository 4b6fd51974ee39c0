/* Ford and Fulkerson's method, which suits small graphs with small costs. */
#include "support/cut.h"

Network start_network(Arena *arena, int vertex_count) {
    return (Network){arena, vertex_count, NEW_ARRAY(arena, int, vertex_count), {0}};
}

static void add_one_way(Network *network, int from, int to, int room) {
    PUSH(network->arena, network->edges, (Edge){to, room, network->first_edges[from]});
    network->first_edges[from] = network->edges.count;
}

void add_edge(Network *network, int from, int to, int cost) {
    add_one_way(network, from, to, cost);
    add_one_way(network, to, from, 0);
}

/* Sends at most `amount` along one path to the sink, and returns how much. */
static int send(Network *network, bool *is_reached, int vertex, int amount) {
    if (vertex == SINK)
        return amount;
    is_reached[vertex] = true;
    for (int at = network->first_edges[vertex]; at; at = network->edges.items[at - 1].next) {
        Edge *edge = &network->edges.items[at - 1];
        if (edge->room == 0 || is_reached[edge->target])
            continue;
        int sent =
            send(network, is_reached, edge->target, amount < edge->room ? amount : edge->room);
        edge->room -= sent;
        network->edges.items[(at - 1) ^ 1].room += sent;
        if (sent)
            return sent;
    }
    return 0;
}

const bool *find_minimum_cut(Network *network) {
    bool *is_reached = NEW_ARRAY(network->arena, bool, network->vertex_count);
    while (send(network, is_reached, SOURCE, UNCUTTABLE))
        memset(is_reached, 0, (size_t)network->vertex_count);
    return is_reached;
}
