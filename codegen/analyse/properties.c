#include "analyse/analyse.h"
#include "optimise/optimise.h"

/* clang-format off */
static const Properties properties[] = {
    {"mul multiply mm bmm mv dot vdot matmul outer ger kron linalg_cross cross inner tensordot", "0 1", "", ROLE_NONE},
    {"add sub subtract rsub complex", "01", "", ROLE_NONE},
    {"div divide true_divide neg negative conj conj_physical _conj resolve_conj resolve_neg real imag "
     "view_as_real view_as_complex sum nansum mean cumsum trace t transpose permute movedim mT mH adjoint "
     "view reshape expand flatten unflatten squeeze unsqueeze select slice narrow split split_with_sizes "
     "chunk unbind flip roll rot90 repeat tile diagonal diag diag_embed tril triu unfold as_strided "
     "sum_to_size sum_to gather index index_select masked_select take cat stack to_dense to_sparse "
     "coalesce values deg2rad rad2deg pixel_shuffle pixel_unshuffle broadcast_to _unsafe_view "
     "select_backward slice_backward diagonal_backward unfold_backward threshold_backward "
     "sigmoid_backward tanh_backward scalar_tensor", "0", "", ROLE_NONE},
    {"rand randn randint randperm uniform normal bernoulli dropout native_dropout", NULL, "", ROLE_RANDOM},
    {"rand_like randn_like", "", "0", ROLE_RANDOM},
    {"to _to_copy clone contiguous alias detach", "0", "1", ROLE_COPY},
    {"type_as expand_as view_as reshape_as", "0", "1", ROLE_NONE},
    {"handle_r_to_c", "1", "0", ROLE_NONE},
    {"maybe_multiply", "0 1", "", ROLE_NONE},
    {"where", "12", "", ROLE_NONE},
    {"masked_fill masked_scatter", "02", "", ROLE_NONE},
    {"scatter scatter_add index_add index_copy index_fill", "03", "", ROLE_NONE},
    {"index_put put", "02", "", ROLE_NONE},
    {"addmm addmv addcmul addbmm baddbmm addr", "01 02", "", ROLE_NONE},
    {"zeros_like", "", "0", ROLE_ZEROS},
    {"ones_like", "", "0", ROLE_ONES},
    {"full_like", "1", "0", ROLE_FULL},
    {"full", "1", "", ROLE_NONE},
    {"fill", "1", "0", ROLE_NONE},
    {"new_full", "2", "0", ROLE_NONE},
    {"new_zeros", "", "0", ROLE_NEW_ZEROS},
    {"zeros zero _efficientzerotensor", "", "", ROLE_NEW_ZEROS},
    {"empty_like new_empty new_ones new_empty_strided TensorGeometry "
     "to_args_sizes to_args_sizes_symint to_args_scalartypes requires_grad is_sparse is_sparse_csr "
     "is_mkldnn is_nested is_quantized is_cpu is_cuda is_meta is_conj is_neg is_contiguous is_coalesced "
     "sparse_dim dense_dim blocksize element_size itemsize get_device _is_zerotensor", "", "0", ROLE_NONE},
    {"abs angle acos acosh asin asinh atan atan2 atanh cos cosh sin sinh tan tanh exp exp2 expm1 log log10 log1p "
     "log2 sqrt rsqrt reciprocal square pow sigmoid logit erf erfc erfinv lgamma digamma sinc hypot "
     "floor ceil round trunc frac sign sgn relu gelu silu softplus clamp clamp_min clamp_max max min "
     "maximum minimum amax amin prod cumprod norm linalg_vector_norm std var softmax log_softmax "
     "logsumexp sort inverse lt le gt ge", "", "", ROLE_NONE},
};
/* clang-format on */

static const Properties unknown = {"", NULL, "", ROLE_NONE};

static void assign(Spec *spec, const char *name, const Properties *known) {
    *table_slot(spec->arena, &spec->properties, name) = (void *)known;
    for (const Callee *callee = find_callees(spec, name); callee; callee = callee->next)
        if (callee->op)
            callee->op->properties = known;
}

void assign_properties(Spec *spec) {
    for (int i = 0; i < COUNT_OF(properties); i++) {
        Strings names = split_words(spec->arena, properties[i].names);
        EACH(name, names) {
            assign(spec, name, &properties[i]);
            assign(spec, concatenate(spec->arena, name, "_"), &properties[i]);
        }
    }
}

const Properties *op_properties(const Op *op) {
    return op->properties ? op->properties : &unknown;
}

const Properties *opaque_properties(const Spec *spec, const char *name) {
    const Properties *known = table_get(&spec->properties, name);
    return known ? known : &unknown;
}

static bool is_impure(const Node *node, void *spec) {
    return node->kind == NODE_OPAQUE || (node->op && !op_is_pure(spec, node->op));
}

bool op_is_pure(Spec *spec, Op *op) {
    if (op->knows_purity)
        return op->is_pure;
    op->knows_purity = true;
    const Function *body = op->body ? simplify(spec, op->body) : NULL;
    bool is_pure = body ? !find_node(&body->body, is_impure, spec)
                        : op->expression || returns_a_view(op) ||
                              (op_properties(op)->linear && op_properties(op)->role != ROLE_RANDOM);
    return op->is_pure = is_pure && !changes_an_argument(op);
}

bool is_copy_or_fill(Op *op) {
    return op_properties(op)->role >= ROLE_COPY && op_properties(op)->role <= ROLE_FULL;
}

bool is_reduction(const Op *op) {
    return find_parameter(op->signature->parameters, "keepdim") >= 0 ||
           is_one_of(op_name(op), "sum mean prod max min");
}

bool is_needed_by_runtime(const Op *op) {
    return is_one_of(op_name(op), "add.Tensor mul.Tensor sum_to_size _to_copy clone expand "
                                  "transpose.int _strided_select _strided_replace "
                                  "as_strided copy_ permute reshape stack unbind.int");
}
