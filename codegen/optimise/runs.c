/* Finds the runs of elementwise operations in a function, and gives each a fusion to try first.
 *
 * An instruction that could be part of a fusion waits, joined to the waiting instructions that it
 * reads. Any other instruction goes ahead of them, unless it reads one, whose run then ends.
 *
 * A first sweep finds the runs that reduce rows. The second finds the elementwise ones, also among
 * the operations that those fall back on. */
#include <stdlib.h>

#include "optimise/group.h"
#include "support/limits.h"
#include "support/map.h"

/* A longer fusion would save next to nothing, and take a C compiler much longer. */
enum { LONGEST_RUN = 512 };

typedef struct {
    Instruction *instruction;
    int position; /* in its block */
} Waiting;

typedef VECTOR(Waiting) Run;

/* The arrays go by the ids of the values that the function had at first. */
typedef struct {
    Spec *spec;
    Function *function;
    const int *reads;
    Run **run_of;   /* NULL unless its instruction is waiting */
    int *positions; /* of that instruction */
    bool *is_bool;
    bool *is_new; /* a tensor that its run makes, and that a fusion can therefore give */
    const bool *is_reduced;
    const bool *is_column; /* NULL unless the runs are over rows */
    const bool *is_aside;  /* over rows: it stays out of the runs */
    bool *is_sum;          /* a reduced gradient of terms that are not */
    int group_count;
} Fuser;

typedef struct {
    Fuser *fuser;
    Builder builder;
    VECTOR(Run *) runs;     /* from the oldest; one that has ended or joined another is empty */
    const Instruction *sum; /* the sum or the mean for which runs are ending, or NULL */
} Sweep;

static void fuse_block(Fuser *fuser, Block *block);

static void add_as_it_is(Sweep *sweep, Instruction *instruction) {
    /* What runs in place of a composite's single node has tensors that no fusion would take. */
    bool is_fallback = instruction->kind == INSTRUCTION_IF &&
                       is_primitive(instruction->inputs.items[0]->instruction, PRIMITIVE_ARE_PLAIN);
    for (int i = 0; i < block_count(instruction) && !is_fallback; i++)
        fuse_block(sweep->fuser, &instruction->blocks[i]);
    PUSH(sweep->builder.arena, sweep->builder.block->instructions, instruction);
}

static void add_group(Sweep *sweep, const Part *part, const Group *group) {
    Builder *builder = &sweep->builder;
    builder->span = LAST(part->instructions)->span;
    Instruction *attempt =
        add_instruction(builder, INSTRUCTION_GROUP,
                        copy_values(builder->arena, part->inputs.items, part->inputs.count));
    attempt->group = group;
    attempt->name = "fused";
    Value *applies = add_output(builder, attempt, &bool_type);
    Instruction *branch = add_shortcut(builder, part, applies);
    for (int i = 0; i < part->outputs.count; i++)
        PUSH(builder->arena, branch->blocks[0].results, add_output(builder, attempt, &tensor_type));
    sweep->fuser->group_count++;
}

static Group *group_for(Arena *arena, const Fuser *fuser, const Part *part) {
    const bool *is_column = fuser->is_column;
    return make_group(
        arena, part,
        (GroupSetting){.bools = marked_among(fuser->is_bool, part->inputs),
                       .columns = is_column ? marked_among(is_column, part->inputs) : 0,
                       .is_over_rows = is_column});
}

/* Terms that only a sum reads need not be stored. That op still runs, on the group's totals. */
static void take_over_sum(const Sweep *sweep, Part *part, Group *group) {
    const Instruction *sum = sweep->sum;
    for (int i = 0; sum && i < part->outputs.count; i++) {
        GroupOutput *output = &group->outputs.items[i];
        const Value *terms = part->outputs.items[i];
        if (terms != sum->inputs.items[0] || sweep->fuser->reads[terms->id] > 1 ||
            output->is_bool || output->summed_to || group->names.count == 0 ||
            part->inputs.count == MAX_COMPILED_PARAMETERS)
            continue;
        output->reader = sum;
        output->dims = reduced_dims(sum) ? part->inputs.count : -1;
        if (reduced_dims(sum))
            PUSH(sweep->builder.arena, part->inputs, reduced_dims(sum));
        group->saved_passes++;
        group->sums = true;
    }
}

static void add_run(Sweep *sweep, Instructions instructions) {
    Fuser *fuser = sweep->fuser;
    Arena *arena = fuser->spec->arena;
    Part part = make_part(arena, instructions, fuser->reads, fuser->is_new);
    Group *group = part.outputs.count ? group_for(arena, fuser, &part) : NULL;
    if (group && fuser->is_column && !group->reduces)
        group = NULL;
    else if (group && !fuser->is_column)
        take_over_sum(sweep, &part, group);
    bool is_too_large =
        part.inputs.count > MAX_COMPILED_PARAMETERS ||
        (group && (group->fusion->inputs.count + part.outputs.count > MAX_OPERANDS ||
                   group->fusion->is_scalar));
    if (is_too_large && instructions.count > 1) {
        int half = instructions.count / 2;
        add_run(sweep, (Instructions){instructions.items, half, 0});
        add_run(sweep, (Instructions){instructions.items + half, instructions.count - half, 0});
    } else if (group && !is_too_large && group->numbers && group->saved_passes > 0) {
        add_group(sweep, &part, group);
    } else {
        EACH(instruction, instructions)
            add_as_it_is(sweep, instruction);
    }
}

static int compare_positions(const void *left, const void *right) {
    return ((const Waiting *)left)->position - ((const Waiting *)right)->position;
}

static Instructions in_order(Arena *arena, Run run) {
    Instructions instructions = {0};
    if (run.count)
        qsort(run.items, (size_t)run.count, sizeof *run.items, compare_positions);
    EACH(waiting, run)
        PUSH(arena, instructions, waiting.instruction);
    return instructions;
}

static void end_run(Sweep *sweep, Run *run) {
    Instructions instructions = in_order(sweep->builder.arena, *run);
    run->count = 0;
    EACH(instruction, instructions)
        EACH(output, instruction->outputs)
            sweep->fuser->run_of[output->id] = NULL;
    if (instructions.count)
        add_run(sweep, instructions);
}

static void end_runs_of(Sweep *sweep, Values values) {
    EACH(value, values)
        if (sweep->fuser->run_of[value->id])
            end_run(sweep, sweep->fuser->run_of[value->id]);
}

static void end_all_runs(Sweep *sweep) {
    EACH(run, sweep->runs)
        end_run(sweep, run);
    sweep->runs.count = 0;
}

static void add_to_run(Fuser *fuser, Run *run, Waiting waiting) {
    PUSH(fuser->spec->arena, *run, waiting);
    EACH(output, waiting.instruction->outputs) {
        fuser->run_of[output->id] = run;
        fuser->positions[output->id] = waiting.position;
    }
}

/* Joins the instruction, and the runs of its inputs, to the oldest of those. */
static void start_waiting(Sweep *sweep, Waiting waiting, Values inputs) {
    Fuser *fuser = sweep->fuser;
    Run *oldest = NULL;
    EACH(input, inputs) {
        Run *run = fuser->run_of[input->id];
        if (run && (!oldest || run->items[0].position < oldest->items[0].position))
            oldest = run;
    }
    if (!oldest) {
        oldest = NEW(fuser->spec->arena, Run);
        PUSH(fuser->spec->arena, sweep->runs, oldest);
    }
    EACH(input, inputs) {
        Run *run = fuser->run_of[input->id];
        while (run && run != oldest && run->count)
            add_to_run(fuser, oldest, run->items[--run->count]);
    }
    add_to_run(fuser, oldest, waiting);
}

static bool would_be_too_long(const Fuser *fuser, Values inputs) {
    int length = 0;
    for (int i = 0; i < inputs.count && i <= MAX_COMPILED_PARAMETERS; i++) {
        const Run *run = fuser->run_of[inputs.items[i]->id];
        for (int k = 0; k < i; k++)
            run = fuser->run_of[inputs.items[k]->id] == run ? NULL : run;
        length += run ? run->count : 0;
    }
    return length >= LONGEST_RUN;
}

/* The instruction, after the waiting ones that give it numbers and dtypes, which may settle a
 * branch. */
static Instructions with_its_options(Arena *arena, const Fuser *fuser, Waiting last) {
    Run found = {0};
    Map seen = {0};
    PUSH(arena, found, last);
    for (int i = 0; i < found.count; i++) {
        Values inputs = free_values_of(arena, found.items[i].instruction);
        EACH(input, inputs) {
            Instruction *earlier = fuser->run_of[input->id] ? input->instruction : NULL;
            if (!earlier || map_get(&seen, earlier) ||
                (holds_tensors(earlier->outputs.items[0]->type) &&
                 !is_primitive(earlier, PRIMITIVE_WRAP_NUMBER)))
                continue;
            map_set(arena, &seen, earlier, earlier);
            PUSH(arena, found, (Waiting){earlier, fuser->positions[input->id]});
        }
    }
    return in_order(arena, found);
}

/* Work on numbers alone stays outside, unless it depends on a waiting instruction. */
static bool concerns_tensors(const Fuser *fuser, const Instruction *instruction, Values inputs) {
    bool concerns = false;
    EACH(output, instruction->outputs)
        concerns |= holds_tensors(output->type);
    EACH(input, inputs)
        concerns |= holds_tensors(input->type) || fuser->run_of[input->id];
    return concerns && instruction->outputs.count > 0;
}

/* If so, it also notes what the instruction's outputs are. */
static bool can_wait(Fuser *fuser, Waiting waiting) {
    Spec *spec = fuser->spec;
    const Instruction *instruction = waiting.instruction;
    /* A broadcast needs its shape, and a mean its count, before the fusion runs. */
    if (fuser->is_column ? reads_shape(instruction) : is_plain_reduction(instruction))
        return false;
    if (fuser->is_aside && any_marked(fuser->is_aside, instruction->outputs))
        return false;
    if (!spec->trials)
        spec->trials = new_scratch(spec->arena);
    clear_scratch(spec->trials);
    Part part = {.instructions = with_its_options(spec->trials, fuser, waiting),
                 .outputs = instruction->outputs};
    part.inputs = free_values(spec->trials, part.instructions);
    const Group *group = group_for(spec->trials, fuser, &part);
    /* It would slow down all that shared its fusion, and change their last bits. */
    if (!group || group->fusion->is_scalar)
        return false;
    for (int i = 0; i < instruction->outputs.count; i++) {
        const GroupOutput *output = &group->outputs.items[i];
        int id = instruction->outputs.items[i]->id;
        fuser->is_bool[id] = output->is_bool;
        fuser->is_new[id] = output->may_be != ~(Mask)0;
        for (Mask rest = output->may_be; rest && fuser->is_new[id]; rest &= rest - 1) {
            /* A gradient that goes to several inputs is written once, and then summed for each. */
            int source = part.inputs.items[first_bit(rest)]->id;
            fuser->is_new[id] =
                fuser->run_of[source] && fuser->is_new[source] && fuser->reads[source] == 1;
        }
    }
    return true;
}

/* Work on a reduced tensor gets a fusion of its own size. Among larger tensors it would be
 * repeated, or need a sum that is not yet complete, and so keep their fusion from applying. */
static void end_runs_of_another_size(Sweep *sweep, const Instruction *instruction, Values inputs) {
    Fuser *fuser = sweep->fuser;
    if (instruction->outputs.count == 0 || !holds_tensors(instruction->outputs.items[0]->type))
        return;
    int id = instruction->outputs.items[0]->id;
    const Value *first = instruction->inputs.count ? instruction->inputs.items[0] : NULL;
    Mask sums = marked_among(fuser->is_sum, inputs);
    bool adds_sums = (is_primitive(instruction, PRIMITIVE_ACCUMULATE_RARELY) && sums & 1) ||
                     (is_primitive(instruction, PRIMITIVE_ACCUMULATE) && sums == 3);
    fuser->is_sum[id] =
        adds_sums || (is_primitive(instruction, PRIMITIVE_FIT_GRADIENT) && fuser->is_reduced[id] &&
                      first && !is_constant(first) && !fuser->is_reduced[first->id]);
    EACH(input, inputs)
        if (!adds_sums && fuser->run_of[input->id] && fuser->is_reduced[input->id] &&
            (fuser->is_sum[input->id] || !fuser->is_reduced[id]))
            end_run(sweep, fuser->run_of[input->id]);
}

/* A result without the row's dimensions does not line up with the rows. */
static void end_runs_of_lower_rank(Sweep *sweep, Values inputs) {
    EACH(input, inputs)
        if (sweep->fuser->run_of[input->id] && reduces_rows(input->instruction) &&
            !gives_column(input->instruction))
            end_run(sweep, sweep->fuser->run_of[input->id]);
}

static bool is_sum_or_mean(const Fuser *fuser, const Instruction *instruction) {
    if (!fuser->function->fuses_reductions || !is_plain_reduction(instruction))
        return false;
    const Facts *facts = op_facts(instruction->op);
    const Value *dims = reduced_dims(instruction);
    return (has_trait(facts, TRAIT_SUM) || has_trait(facts, TRAIT_MEAN)) &&
           !(dims && fuser->run_of[dims->id]);
}

static void visit(Sweep *sweep, Waiting waiting) {
    Fuser *fuser = sweep->fuser;
    Instruction *instruction = waiting.instruction;
    Values inputs = free_values_of(fuser->spec->arena, instruction);
    if (fuser->is_column)
        end_runs_of_lower_rank(sweep, inputs);
    else
        end_runs_of_another_size(sweep, instruction, inputs);
    if (would_be_too_long(fuser, inputs))
        end_runs_of(sweep, inputs);
    if (!instruction->group && concerns_tensors(fuser, instruction, inputs) &&
        can_wait(fuser, waiting)) {
        start_waiting(sweep, waiting, inputs);
        return;
    }
    sweep->sum = is_sum_or_mean(fuser, instruction) ? instruction : NULL;
    end_runs_of(sweep, inputs);
    sweep->sum = NULL;
    if (find_within(instruction, is_impure_call, fuser->spec))
        end_all_runs(sweep);
    EACH(output, instruction->outputs)
        fuser->is_bool[output->id] = instruction->op && instruction->op->promotion == PROMOTE_BOOL;
    add_as_it_is(sweep, instruction);
}

static void fuse_block(Fuser *fuser, Block *block) {
    Instructions instructions = block->instructions;
    Sweep sweep = {.fuser = fuser, .builder = {fuser->spec->arena, fuser->function, block, {0}}};
    block->instructions = (Instructions){0};
    for (int i = 0; i < instructions.count; i++)
        visit(&sweep, (Waiting){instructions.items[i], i});
    end_all_runs(&sweep);
}

/* The results of ops that neither feed a reduction nor follow from one, such as a saved `1 +
 * weight`. If one were smaller than the rows, their fusion could not store it, and would not apply.
 */
static const bool *find_asides(Arena *arena, const Function *function) {
    Instructions all = function->body.instructions;
    bool *follows = NEW_ARRAY(arena, bool, function->value_count);
    bool *feeds = NEW_ARRAY(arena, bool, function->value_count);
    bool *is_aside = NEW_ARRAY(arena, bool, function->value_count);
    for (int i = 0; i < all.count; i++) {
        Instruction *early = all.items[i];
        Instruction *late = all.items[all.count - 1 - i];
        if (reduces_rows(early) || find_within(early, reads_marked, follows))
            mark_values(follows, early->outputs);
        if (reduces_rows(late) || any_marked(feeds, late->outputs))
            find_within(late, mark_reads, feeds);
    }
    EACH(result, function->body.results)
        if (result->instruction && result->instruction->op)
            is_aside[result->id] = !follows[result->id] && !feeds[result->id];
    return is_aside;
}

static int sweep_function(Spec *spec, Function *function, bool is_over_rows) {
    Arena *arena = spec->arena;
    Fuser fuser = {.spec = spec,
                   .function = function,
                   .reads = count_reads(arena, function),
                   .run_of = NEW_ARRAY(arena, Run *, function->value_count),
                   .positions = NEW_ARRAY(arena, int, function->value_count),
                   .is_reduced = find_reduced_values(arena, function),
                   .is_column = is_over_rows ? find_columns(arena, function) : NULL,
                   .is_aside = is_over_rows ? find_asides(arena, function) : NULL,
                   .is_sum = NEW_ARRAY(arena, bool, function->value_count),
                   .is_bool = NEW_ARRAY(arena, bool, function->value_count),
                   .is_new = NEW_ARRAY(arena, bool, function->value_count)};
    fuse_block(&fuser, &function->body);
    remove_dead_code(arena, function);
    verify(arena, function, "fusion");
    return fuser.group_count;
}

static bool is_row_reduction(const Instruction *instruction, void *unused) {
    (void)unused;
    return reduces_rows(instruction);
}

int fuse_runs(Spec *spec, const Op *op, Function *function) {
    if (!function || function->mutates)
        return 0;
    function->fuses_reductions = op->fuses_reductions;
    bool has_rows =
        function->fuses_reductions &&
        (function->columns || find_instruction(&function->body, is_row_reduction, NULL));
    int count = has_rows ? sweep_function(spec, function, true) : 0;
    return count + sweep_function(spec, function, false);
}
