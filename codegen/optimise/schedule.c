#include "optimise/schedule.h"

typedef struct {
    Arena *arena;
    bool *varies;
    Fusion *fusion;
    int test_count;
} Scheduler;

static bool reads_element(const Instruction *instruction, void *varies) {
    return is_primitive(instruction, PRIMITIVE_ELEMENT) ||
           is_primitive(instruction, PRIMITIVE_REDUCE) || reads_marked(instruction, varies);
}

static bool is_pure(const Instruction *instruction) {
    return instruction->kind == INSTRUCTION_PRIMITIVE &&
           primitive_class(instruction->primitive) != FALLIBLE;
}

static bool can_become_selection(const Instruction *branch, bool at_any_cost) {
    for (int i = 0; i < 2; i++) {
        EACH(instruction, branch->blocks[i].instructions) {
            bool is_costly = instruction->primitive == PRIMITIVE_MATH ||
                             (instruction->primitive >= PRIMITIVE_DIVIDE &&
                              instruction->primitive <= PRIMITIVE_POWER);
            if (!is_pure(instruction) || (is_costly && !at_any_cost))
                return false;
        }
    }
    return true;
}

/* `is_integral()` is a constant in each compiled fusion, so a branch on it costs nothing. */
static bool is_compile_time(const Value *condition) {
    return is_primitive(condition->instruction, PRIMITIVE_MATH) &&
           condition->instruction->inputs.count == 0;
}

static void add_selections(Scheduler *scheduler, const Instruction *branch, Block *block) {
    Builder builder = {scheduler->arena, scheduler->fusion->function, block, branch->span};
    for (int i = 0; i < 2; i++)
        EACH(instruction, branch->blocks[i].instructions)
            PUSH(scheduler->arena, block->instructions, instruction);
    for (int i = 0; i < branch->outputs.count; i++) {
        Values inputs =
            VALUES(scheduler->arena, branch->inputs.items[0], branch->blocks[0].results.items[i],
                   branch->blocks[1].results.items[i]);
        Instruction *selection = add_instruction(&builder, INSTRUCTION_PRIMITIVE, inputs);
        selection->primitive = PRIMITIVE_SELECT;
        selection->outputs = VALUES(scheduler->arena, branch->outputs.items[i]);
        branch->outputs.items[i]->instruction = selection;
    }
}

static void flatten_branches(Scheduler *scheduler, Block *block, bool under_element) {
    Block old = *block;
    *block = (Block){.results = old.results};
    EACH(instruction, old.instructions) {
        if (find_within(instruction, reads_element, scheduler->varies))
            mark_values(scheduler->varies, instruction->outputs);
        bool on_element = under_element || (instruction->kind == INSTRUCTION_IF &&
                                            any_marked(scheduler->varies, instruction->inputs));
        for (int i = 0; i < block_count(instruction); i++)
            flatten_branches(scheduler, &instruction->blocks[i], on_element);
        if (instruction->kind == INSTRUCTION_IF && can_become_selection(instruction, on_element) &&
            (under_element || !is_compile_time(instruction->inputs.items[0])))
            add_selections(scheduler, instruction, block);
        else
            PUSH(scheduler->arena, block->instructions, instruction);
    }
}

/* What can fail moves only if it would have run in any case. */
static void hoist(Scheduler *scheduler, Block *block, bool always_runs) {
    int kept = 0;
    EACH(instruction, block->instructions) {
        if ((always_runs || is_pure(instruction)) &&
            !find_within(instruction, reads_element, scheduler->varies)) {
            PUSH(scheduler->arena, scheduler->fusion->prologue.instructions, instruction);
            continue;
        }
        block->instructions.items[kept++] = instruction;
        mark_values(scheduler->varies, instruction->outputs);
        for (int i = 0; i < block_count(instruction); i++)
            hoist(scheduler, &instruction->blocks[i], false);
        if (is_primitive(instruction, PRIMITIVE_ELEMENT))
            PUSH(scheduler->arena, scheduler->fusion->inputs, instruction->inputs.items[0]->id);
    }
    block->instructions.count = kept;
}

/* An element is loaded just before its first use. Loaded before a call of libm, it would be saved
 * on the stack, and the call would wait for memory. */
static void delay_loads(Arena *arena, Block *body) {
    Instructions old = body->instructions;
    Instructions waiting = {0};
    body->instructions = (Instructions){0};
    EACH(instruction, old) {
        int kept = 0;
        EACH(load, waiting) {
            if (find_within(instruction, reads_value, load->outputs.items[0]))
                PUSH(arena, body->instructions, load);
            else
                waiting.items[kept++] = load;
        }
        waiting.count = kept;
        if (is_primitive(instruction, PRIMITIVE_ELEMENT))
            PUSH(arena, waiting, instruction);
        else
            PUSH(arena, body->instructions, instruction);
    }
    EACH(load, waiting)
        PUSH(arena, body->instructions, load);
}

int settled_side(const Variant *variant, const Instruction *instruction) {
    for (; instruction->kind == INSTRUCTION_IF && variant && variant->outer;
         variant = variant->outer)
        if (variant->outer->condition == instruction->inputs.items[0])
            return variant == variant->outer->sides[1];
    return -1;
}

/* The first condition on the settled path that is the same for every element. */
static const Value *find_open_condition(const Scheduler *scheduler, const Variant *variant,
                                        const Block *block) {
    EACH(instruction, block->instructions) {
        const Value *condition =
            instruction->kind == INSTRUCTION_IF ? instruction->inputs.items[0] : NULL;
        if (!condition || is_constant(condition) || scheduler->varies[condition->id])
            continue;
        int side = settled_side(variant, instruction);
        if (side >= 0)
            condition = find_open_condition(scheduler, variant, &instruction->blocks[side]);
        if (condition)
            return condition;
    }
    return NULL;
}

static void split_variant(Scheduler *scheduler, Variant *variant, int depth) {
    enum { DEEPEST = 6, MOST_TESTS = 11 };
    const Value *open = find_open_condition(scheduler, variant, &scheduler->fusion->function->body);
    if (!open || depth == DEEPEST || scheduler->test_count == MOST_TESTS) {
        scheduler->fusion->is_scalar |= open != NULL;
        return;
    }
    scheduler->test_count++;
    variant->condition = open;
    for (int i = 0; i < 2; i++) {
        Variant *side = NEW(scheduler->arena, Variant);
        side->outer = variant;
        variant->sides[i] = side;
        split_variant(scheduler, side, depth + 1);
    }
}

/* libm has no vector form of these functions. */
static bool needs_scalar_code(const Instruction *instruction, void *varies) {
    return instruction->kind == INSTRUCTION_LOOP ||
           (instruction->kind == INSTRUCTION_IF && any_marked(varies, instruction->inputs)) ||
           is_primitive(instruction, PRIMITIVE_FLOOR_DIVIDE) ||
           is_primitive(instruction, PRIMITIVE_MODULO) ||
           (is_primitive(instruction, PRIMITIVE_MATH) &&
            is_one_of(instruction->name, "fmod lgamma"));
}

static bool can_fail(const Instruction *instruction, void *context) {
    (void)context;
    return instruction->kind == INSTRUCTION_RAISE ||
           (instruction->kind == INSTRUCTION_PRIMITIVE &&
            primitive_class(instruction->primitive) == FALLIBLE);
}

bool fusion_can_fail(const Fusion *fusion) {
    return fusion && (find_instruction(&fusion->prologue, can_fail, NULL) ||
                      find_instruction(&fusion->function->body, can_fail, NULL));
}

Fusion *schedule_fusion(Arena *arena, Function *function) {
    Fusion *fusion = NEW(arena, Fusion);
    Scheduler scheduler = {arena, NEW_ARRAY(arena, bool, function->value_count), fusion, 0};
    fusion->function = function;
    flatten_branches(&scheduler, &function->body, false);
    verify(arena, function, "flattening branches");
    /* The two sides of a branch now lie side by side, and may share work. */
    Function *shared = simplify(arena, function);
    fusion->function = shared ? shared : function;
    scheduler.varies = NEW_ARRAY(arena, bool, fusion->function->value_count);
    hoist(&scheduler, &fusion->function->body, true);
    delay_loads(arena, &fusion->function->body);
    fusion->is_scalar =
        find_instruction(&fusion->function->body, needs_scalar_code, scheduler.varies);
    Variant *whole = NEW(arena, Variant);
    split_variant(&scheduler, whole, 0);
    fusion->variants = whole;
    return fusion;
}
