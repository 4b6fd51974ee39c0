#include "lint/aliases.h"

Object *new_object(Aliases *aliases) {
    Object *object = NEW(aliases->arena, Object);
    object->size = 1;
    return object;
}

Object *root_of(Object *object) {
    while (object->parent)
        object = object->parent;
    return object;
}

void unite(Aliases *aliases, Object *first, Object *second) {
    first = root_of(first);
    second = root_of(second);
    if (first == second)
        return;
    Object *child = first->size < second->size ? first : second;
    Object *parent = child == first ? second : first;
    child->parent = parent;
    child->linked = ++aliases->clock;
    parent->size += child->size;
    parent->repeats |= child->repeats;
}

static void set_update(Aliases *aliases, Object *object, Update update) {
    PUSH(aliases->arena, aliases->log, (Undo){object, object->update});
    object->update = update;
}

void update_object(Aliases *aliases, Object *object, const Instruction *instruction) {
    set_update(aliases, root_of(object), (Update){instruction, ++aliases->clock});
}

const Instruction *find_update_since(const Object *object, int time) {
    for (; object; object = object->parent) {
        if (object->update.time > time)
            return object->update.instruction;
        time = object->linked > time ? object->linked : time;
    }
    return NULL;
}

Undos undo_updates(Aliases *aliases, int first) {
    Undos undone = {0};
    while (aliases->log.count > first) {
        Undo undo = aliases->log.items[--aliases->log.count];
        PUSH(aliases->arena, undone, (Undo){undo.object, undo.object->update});
        undo.object->update = undo.before;
    }
    return undone;
}

void redo_updates(Aliases *aliases, Undos undone) {
    EACH(undo, undone)
        if (undo.before.time > undo.object->update.time)
            set_update(aliases, undo.object, undo.before);
}
