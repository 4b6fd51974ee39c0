#include "extras/exchange/format.h"

#include <string.h>

static double from_float_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double decode_bfloat16(uint32_t bits) {
    return from_float_bits(bits << 16);
}

static double decode_float16(uint32_t bits) {
    uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    uint32_t rebiased = exponent == 31 ? 255 : exponent - 15 + 127;
    double size = exponent ? from_float_bits(rebiased << 23 | fraction << 13) : fraction * 0x1p-24;
    return bits >> 15 ? -size : size;
}

static double decode_truth(uint32_t bits) {
    return bits != 0;
}

static double decode_unsigned(uint32_t bits) {
    return bits;
}

static double decode_int8(uint32_t bits) {
    return (int8_t)bits;
}

static double decode_int16(uint32_t bits) {
    return (int16_t)bits;
}

/* A dtype is written as the first that has it. */
static const dv_stored_type types[] = {
    {"BOOL", 1, DV_BOOL, decode_truth},
    {"U8", 1, DV_UINT8, NULL},
    {"I32", 4, DV_INT32, NULL},
    {"I64", 8, DV_INT64, NULL},
    {"F32", 4, DV_FLOAT32, NULL},
    {"F64", 8, DV_FLOAT64, NULL},
    {"C64", 8, DV_COMPLEX64, NULL},
    {"F16", 2, DV_FLOAT32, decode_float16},
    {"BF16", 2, DV_FLOAT32, decode_bfloat16},
    {"I8", 1, DV_INT32, decode_int8},
    {"I16", 2, DV_INT32, decode_int16},
    {"U16", 2, DV_INT32, decode_unsigned},
    {"U32", 4, DV_INT64, decode_unsigned},
    {0},
};

const dv_stored_type *dv_stored_type_named(const char *name) {
    for (const dv_stored_type *type = types; type->name; type++)
        if (strcmp(type->name, name) == 0)
            return type;
    return NULL;
}

const dv_stored_type *dv_stored_type_of(dv_dtype dtype) {
    for (const dv_stored_type *type = types; type->name; type++)
        if (type->dtype == dtype)
            return type;
    return NULL;
}
