/* For a runtime without BLAS: prints a product, and then why a factorisation fails. */
#include <derivc/derivc.h>
#include <stdio.h>

int main(void) {
    dv_scope *s = dv_scope_open(NULL);
    dv_tensor *matrix = dv_from_f64(s, (double[]){2, 1, 1, 3}, DV_SHAPE(2, 2));
    double total = 0;
    if (dv_item(s, dv_sum(s, dv_mm(s, matrix, matrix)), &total) == DV_OK)
        printf("%g; ", total);
    dv_linalg_cholesky(s, matrix);
    puts(dv_scope_error(s));
    dv_status status = dv_scope_status(s);
    dv_scope_close(s);
    return status != DV_ERROR_UNSUPPORTED;
}
