#include "extras/exchange/buffer.h"
#include "heap/memory.h"
#include "heap/read_watch.h"

#include <inttypes.h>

/* The binary interface of DLPack 1. Debian 12's header is older than its versioned struct. */
enum { MAJOR_VERSION = 1, READ_ONLY = 1, IS_COPIED = 2 };
enum { CPU = 1, CUDA_HOST = 3, ROCM_HOST = 11 };
enum { INT = 0, UINT = 1, FLOAT = 2, BFLOAT = 4, COMPLEX = 5, BOOL = 6 };

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} description;

typedef struct DLManagedTensor {
    description tensor;
    void *context;
    void (*deleter)(struct DLManagedTensor *self);
} legacy;

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    description tensor;
} versioned;

static const uint8_t codes[DV_DTYPE_COUNT] = {
    [DV_BOOL] = BOOL,     [DV_UINT8] = UINT,    [DV_INT32] = INT,         [DV_INT64] = INT,
    [DV_FLOAT32] = FLOAT, [DV_FLOAT64] = FLOAT, [DV_COMPLEX64] = COMPLEX, [DV_COMPLEX128] = COMPLEX,
};

/* ---- Out ---- */

static void end_export(dv_tensor *held) {
    held->storage->outsiders--;
    dv_release(held);
}

static void release_versioned(versioned *self) {
    end_export(self->context);
    dv_deallocate(self, sizeof *self);
}

static void release_legacy(legacy *self) {
    end_export(self->context);
    dv_deallocate(self, sizeof *self);
}

static description describe(const dv_tensor *tensor) {
    return (description){
        .data = tensor->numel > 0 ? tensor->data : NULL,
        .device_type = CPU,
        .rank = tensor->rank,
        .code = codes[tensor->dtype],
        .bits = (uint8_t)(8 * dv_element_sizes[tensor->dtype]),
        .lanes = 1,
        .shape = tensor->sizes,
        .strides = dv_strides_of(tensor),
    };
}

/* A header that keeps no graph alive. A symbolic zero has no memory to share, and is copied. */
static dv_tensor *header_to_export(dv_scope *scope, const dv_tensor *tensor) {
    if (!dv_check_has_elements(scope, tensor, "tensor"))
        return NULL;
    if (dv_requires_grad(tensor))
        return dv_fail(scope, DV_ERROR_AUTOGRAD,
                       "the tensor requires grad, which cannot be shared; detach it first");
    dv_note_read(tensor);
    return dv_is_symbolic_zero(tensor) ? dv_new_zeroed(scope, tensor->dtype, dv_sizes_of(tensor))
                                       : dv_new_alias(scope, tensor);
}

/* Room for the struct, which then owns a reference to `held`; or NULL. */
static void *start_export(dv_scope *scope, dv_tensor *held, size_t size) {
    void *managed = held && dv_is_usable(scope) ? dv_allocate(scope, size) : NULL;
    if (managed && dv_expose(scope, held->storage)) {
        dv_retain(held);
        return managed;
    }
    dv_deallocate(managed, size);
    return NULL;
}

versioned *dv_to_dlpack(dv_scope *scope, const dv_tensor *tensor) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_tensor *held = header_to_export(scope, tensor);
    versioned *managed = start_export(scope, held, sizeof *managed);
    if (managed) {
        uint64_t flags = (held->storage->is_read_only ? READ_ONLY : 0) |
                         (dv_is_symbolic_zero(tensor) ? IS_COPIED : 0);
        *managed = (versioned){MAJOR_VERSION, 0, held, release_versioned, flags, describe(held)};
    }
    dv_drop(scope, held);
    dv_explain_error(scope, "to_dlpack");
    return managed;
}

legacy *dv_to_legacy_dlpack(dv_scope *scope, const dv_tensor *tensor) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_tensor *held = header_to_export(scope, tensor);
    if (held && held->storage->is_read_only)
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "the tensor is read-only, which only the versioned struct can say");
    legacy *managed = start_export(scope, held, sizeof *managed);
    if (managed)
        *managed = (legacy){describe(held), held, release_legacy};
    dv_drop(scope, held);
    dv_explain_error(scope, "to_legacy_dlpack");
    return managed;
}

/* ---- In ---- */

static dv_dtype dtype_of(dv_scope *scope, const description *given) {
    static const char *const kinds[] = {
        [INT] = "int",       [UINT] = "uint",       [FLOAT] = "float",
        [BFLOAT] = "bfloat", [COMPLEX] = "complex", [BOOL] = "bool"};
    for (dv_dtype dtype = DV_BOOL; dtype < DV_DTYPE_COUNT && given->lanes == 1; dtype++)
        if (codes[dtype] == given->code && 8 * dv_element_sizes[dtype] == given->bits)
            return dtype;
    if (given->lanes == 1 && given->code <= BOOL && kinds[given->code])
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "derivc has no dtype %s%d; convert the tensor first",
                kinds[given->code], given->bits);
    else
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "derivc has no dtype of code %d, %d bits and %d lanes",
                given->code, given->bits, given->lanes);
    return DV_NO_DTYPE;
}

/* Completes `owner`, which has the deleter. `own` is the tensor, if derivc exported it: sharing its
 * storage keeps one count of the changes to it. */
static dv_tensor *adopt(dv_scope *scope, const description *given, dv_buffer owner,
                        const dv_tensor *own) {
    if (own) {
        dv_tensor *alias = dv_new_alias(scope, own);
        owner.deleter(owner.context);
        return alias;
    }
    int device = given->device_type;
    if (device != CPU && device != CUDA_HOST && device != ROCM_HOST)
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "the tensor is on a device of type %d; move it to the CPU first", device);
    owner.dtype = dtype_of(scope, given);
    owner.data = given->data ? (char *)given->data + given->byte_offset : NULL;
    owner.shape = (dv_ints){given->shape, given->rank};
    owner.strides = given->strides;
    return dv_adopt_buffer(scope, owner);
}

static void delete_versioned(void *context) {
    versioned *managed = context;
    if (managed->deleter)
        managed->deleter(managed);
}

static void delete_legacy(void *context) {
    legacy *managed = context;
    if (managed->deleter)
        managed->deleter(managed);
}

/* Whether the struct still describes the tensor that it was made of. A holder may have edited it.
 */
static bool is_unchanged(const description *given, const dv_tensor *held) {
    description made = describe(held);
    return given->data == made.data && given->byte_offset == 0 && given->rank == made.rank &&
           given->shape == made.shape && given->strides == made.strides &&
           given->code == made.code && given->bits == made.bits && given->lanes == 1 &&
           given->device_type == CPU;
}

dv_tensor *dv_from_dlpack(dv_scope *scope, versioned *managed) {
    if (!managed)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "from_dlpack: 'managed' is NULL");
    if (managed->major != MAJOR_VERSION)
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "from_dlpack: the struct has version %" PRIu32 ".%" PRIu32 ", and not %d.x",
                managed->major, managed->minor, MAJOR_VERSION);
    if (!dv_is_usable(scope)) {
        delete_versioned(managed);
        return NULL;
    }
    dv_buffer owner = {.is_read_only = managed->flags & READ_ONLY,
                       .deleter = delete_versioned,
                       .context = managed};
    bool is_own = managed->deleter == release_versioned && !owner.is_read_only &&
                  is_unchanged(&managed->tensor, managed->context);
    bool is_ours_alone = !is_own && (managed->flags & IS_COPIED);
    dv_tensor *tensor = adopt(scope, &managed->tensor, owner, is_own ? managed->context : NULL);
    if (tensor && is_ours_alone)
        tensor->storage->outsiders--;
    dv_explain_error(scope, "from_dlpack");
    return tensor;
}

dv_tensor *dv_from_legacy_dlpack(dv_scope *scope, legacy *managed) {
    if (!managed)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "from_legacy_dlpack: 'managed' is NULL");
    if (!dv_is_usable(scope)) {
        delete_legacy(managed);
        return NULL;
    }
    /* The struct cannot say whether it may be written to, so it is not, as in NumPy. */
    dv_buffer owner = {.is_read_only = true, .deleter = delete_legacy, .context = managed};
    bool is_own =
        managed->deleter == release_legacy && is_unchanged(&managed->tensor, managed->context);
    dv_tensor *tensor = adopt(scope, &managed->tensor, owner, is_own ? managed->context : NULL);
    dv_explain_error(scope, "from_legacy_dlpack");
    return tensor;
}
