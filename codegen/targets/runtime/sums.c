/* Finds the kernels in a backward function that can add a gradient to the earlier ones. */
#include "targets/runtime/function.h"

/* Whether some path through the block gives `result` straight from an accumulating kernel. */
static bool offer_sum(Emitter *emitter, const Block *block, const Value *result,
                      const char *offer) {
    ValueInfo *info = is_constant(result) ? NULL : &emitter->values[result->id];
    if (!info || info->home != block || info->uses != 1 || result->type != &tensor_type)
        return false;
    const Instruction *instruction = result->instruction;
    if (calls_op_with(instruction, TRAIT_ACCUMULATING))
        info->offer = offer;
    bool is_offered = info->offer;
    for (int i = 0; instruction->kind == INSTRUCTION_IF && i < 2; i++) {
        const Block *side = &instruction->blocks[i];
        is_offered |= offer_sum(emitter, side, side->results.items[info->position], offer);
    }
    return is_offered;
}

Mask offer_sums(Emitter *emitter, Mask slots, int sums) {
    const Block *body = &emitter->function->body;
    Mask offered = 0;
    EACH(result, body->results) {
        int slot = first_bit(slots);
        const char *offer =
            format(emitter->arena, "dv_offer_sum(scope, in[%d].tensors, %d);", sums, slot);
        offered |= offer_sum(emitter, body, result, offer) ? bit(slot) : 0;
        slots &= slots - 1;
    }
    return offered;
}
