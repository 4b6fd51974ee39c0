// The area of a triangle, and how it changes as the first corner moves.
#include "polygon_ops.h"

#include <cstdio>
#include <memory>

int main() {
    std::unique_ptr<dv_scope, void (*)(dv_scope *)> scope(dv_scope_open(nullptr), dv_scope_close);
    dv_scope *s = scope.get();
    const double triangle[] = {0, 0, 4, 0, 0, 3};
    dv_tensor *corners = dv_set_requires_grad(s, dv_from_f64(s, triangle, DV_SHAPE(3, 2)), true);
    dv_tensor *area = polygon_area(s, dv_mul_scalar(s, corners, 2));

    double value, slopes[6];
    if (dv_backward(s, area) != DV_OK || dv_item(s, area, &value) != DV_OK ||
        dv_read_f64(s, dv_grad_of(s, corners), slopes, 6) != DV_OK) {
        std::fprintf(stderr, "%s\n", dv_scope_error(s));
        return 1;
    }
    std::printf("at twice the size the area is %g, with slopes %g and %g\n", value, slopes[0],
                slopes[1]);
}
