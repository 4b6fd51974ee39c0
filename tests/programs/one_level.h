/* Included before generated code, this leaves the fusions of all vector levels but one unused, so
 * that the C compiler skips them. LEVEL_SUFFIX is empty, _avx2 or _avx512. */
#include <derivc/generated/script.h>

#define JOIN(name, suffix) name##suffix
#define AT_LEVEL(name, suffix) JOIN(name, suffix)
#define THRICE(fusion) \
    { fusion, fusion, fusion }

#undef DV_LEVEL_TABLE
#define DV_LEVEL_TABLE(name, T) THRICE(AT_LEVEL(name##_##T, LEVEL_SUFFIX))
