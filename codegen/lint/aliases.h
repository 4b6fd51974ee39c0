/* Which values may be one object, and which of them have missed an update to it.
 *
 * The objects are the classes of a union-find forest. Paths are never shortened, so that each link
 * can say when it was made: an update concerns only those values that were in its class by then. */
#ifndef DERIVC_LINT_ALIASES_H
#define DERIVC_LINT_ALIASES_H

#include "ir/ir.h"

typedef struct {
    const Instruction *instruction; /* NULL for none */
    int time;
} Update;

typedef struct Object {
    struct Object *parent;
    int size;
    int linked; /* when it got its parent */
    Update update;
    bool repeats; /* a list may hold it more than once */
} Object;

typedef struct {
    Object *object;
    Update before;
} Undo;

typedef VECTOR(Undo) Undos;

typedef struct {
    Arena *arena;
    int clock;
    Undos log;
} Aliases;

Object *new_object(Aliases *aliases);
Object *root_of(Object *object);
void unite(Aliases *aliases, Object *first, Object *second);

void update_object(Aliases *aliases, Object *object, const Instruction *instruction);
/* The update that a value of this object has missed since the given time, or NULL. */
const Instruction *find_update_since(const Object *object, int time);

/* For the other side of a branch: takes back the updates from that place in the log on. */
Undos undo_updates(Aliases *aliases, int first);
/* Where the sides meet: makes them count again. */
void redo_updates(Aliases *aliases, Undos undone);

#endif
