/* PyTorch's files do not say what an op is, so a lint of them guesses from the name. Nothing that
 * is compiled sees these guesses. */
#include "lint/lint.h"

/* clang-format off */
static const struct {
    const char *names;
    /* Sets of argument positions, as digits, separated by spaces: the op is linear in each set
     * together while the others stay fixed. */
    const char *linear;
    const char *metadata; /* positions of the tensors whose elements it does not read */
    bool is_zero;
} well_known[] = {
    {"mul multiply mm bmm mv dot vdot matmul outer ger kron linalg_cross cross inner tensordot", "0 1", "", false},
    {"add sub subtract rsub complex", "01", "", false},
    {"div divide true_divide neg negative conj conj_physical _conj resolve_conj resolve_neg real imag "
     "view_as_real view_as_complex sum nansum mean cumsum trace t transpose permute movedim mT mH adjoint "
     "view reshape expand flatten unflatten squeeze unsqueeze select slice narrow split split_with_sizes "
     "chunk unbind flip roll rot90 repeat tile diagonal diag diag_embed tril triu unfold as_strided "
     "sum_to_size sum_to gather index index_select masked_select take cat stack to_dense to_sparse "
     "coalesce values deg2rad rad2deg pixel_shuffle pixel_unshuffle broadcast_to _unsafe_view "
     "select_backward slice_backward diagonal_backward unfold_backward threshold_backward "
     "sigmoid_backward tanh_backward scalar_tensor", "0", "", false},
    {"to _to_copy clone contiguous alias detach type_as expand_as view_as reshape_as", "0", "1", false},
    {"handle_r_to_c", "1", "0", false},
    {"maybe_multiply", "0 1", "", false},
    {"where", "12", "", false},
    {"masked_fill masked_scatter", "02", "", false},
    {"scatter scatter_add index_add index_copy index_fill", "03", "", false},
    {"index_put put", "02", "", false},
    {"addmm addmv addcmul addbmm baddbmm addr", "01 02", "", false},
    {"zeros_like new_zeros", "", "0", true},
    {"full", "1", "", false},
    {"fill full_like", "1", "0", false},
    {"new_full", "2", "0", false},
    {"zeros zero _efficientzerotensor", "", "", true},
    {"empty_like ones_like rand_like randn_like new_empty new_ones new_empty_strided TensorGeometry "
     "to_args_sizes to_args_sizes_symint to_args_scalartypes requires_grad is_sparse is_sparse_csr "
     "is_mkldnn is_nested is_quantized is_cpu is_cuda is_meta is_conj is_neg is_contiguous is_coalesced "
     "sparse_dim dense_dim blocksize element_size itemsize get_device _is_zerotensor", "", "0", false},
    {"abs angle acos acosh asin asinh atan atan2 atanh cos cosh sin sinh tan tanh exp exp2 expm1 log log10 log1p "
     "log2 sqrt rsqrt reciprocal square pow sigmoid logit erf erfc erfinv lgamma digamma sinc hypot "
     "floor ceil round trunc frac sign sgn relu gelu silu softplus clamp clamp_min clamp_max max min "
     "maximum minimum amax amin prod cumprod norm linalg_vector_norm std var softmax log_softmax "
     "logsumexp sort inverse lt le gt ge", "", "", false},
};
/* clang-format on */

static Mask positions(const char *digits) {
    Mask mask = 0;
    for (; *digits; digits++)
        mask |= bit(*digits - '0');
    return mask;
}

static void guess(Spec *spec, const char *name, Facts *facts) {
    *table_slot(spec->arena, &spec->guesses, name) = facts;
    for (const Callee *callee = find_callees(spec, name); callee; callee = callee->next)
        if (callee->op && !callee->op->facts && !callee->op->expression && !callee->op->script)
            callee->op->facts = facts;
}

void guess_facts(Spec *spec) {
    Arena *arena = spec->arena;
    for (int i = 0; i < COUNT_OF(well_known); i++) {
        Facts *facts = NEW(arena, Facts);
        *facts = (Facts){.knows_linearity = true,
                         .metadata = positions(well_known[i].metadata),
                         .traits = well_known[i].is_zero ? bit(TRAIT_ZERO) : 0};
        Strings sets = split_words(arena, well_known[i].linear);
        EACH(set, sets)
            PUSH(arena, facts->linear_in, positions(set));
        Strings names = split_words(arena, well_known[i].names);
        EACH(name, names) {
            guess(spec, name, facts);
            guess(spec, concatenate(arena, name, "_"), facts);
        }
    }
}
