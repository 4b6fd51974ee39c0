/* Prints the sum of a complex matrix's eigenvalues, for which LAPACK needs libm and Fortran's
 * runtime. */
#include <derivc/derivc.h>
#include <stdio.h>

int main(void) {
    dv_scope *s = dv_scope_open(NULL);
    dv_tensor *matrix = dv_from_c64(s, (dv_complex64[]){1, 5, 0, 2}, DV_SHAPE(2, 2));
    float trace = 0;
    if (dv_read_f32(s, dv_sum(s, dv_linalg_eigvals(s, matrix)), &trace, 1) == DV_OK)
        printf("%g\n", trace);
    else
        puts(dv_scope_error(s));
    dv_scope_close(s);
}
