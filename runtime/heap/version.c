#include <derivc/types.h>

int dv_version(void) {
    return DV_VERSION;
}
