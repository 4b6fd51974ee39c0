/* The cheapest edges that separate two vertices of a directed graph. */
#ifndef DERIVC_SUPPORT_CUT_H
#define DERIVC_SUPPORT_CUT_H

#include "support/arena.h"

enum { SOURCE, SINK };
enum { UNCUTTABLE = 1 << 30 };

typedef struct {
    int target;
    int room;
    int next; /* from the same vertex, counting from 1 */
} Edge;

typedef struct {
    Arena *arena;
    int vertex_count;
    int *first_edges;   /* counting from 1 */
    VECTOR(Edge) edges; /* each followed by its reverse */
} Network;

Network start_network(Arena *arena, int vertex_count);
void add_edge(Network *network, int from, int to, int cost);
/* Which vertices lie on the side of SOURCE; of equal cuts, the one nearest to it. Some cut must
 * cost less than UNCUTTABLE. The search recurses as deep as the longest path. */
const bool *find_minimum_cut(Network *network);

#endif
