#include "samples.h"

/* Of the rows of a real matrix, term by term, as pairs of reals. */
static double *plain_transform(dv_tensor *x, int64_t frequencies) {
    int64_t rows = dv_shape(x).items[0], length = dv_shape(x).items[1];
    double *values = elements_of(x), *sums = dv_scratch(s, 2 * rows * frequencies, sizeof *sums);
    double *cosines = dv_scratch(s, 2 * length, sizeof *cosines), *sines = cosines + length;
    for (int64_t i = 0; i < length; i++) {
        cosines[i] = (double)cosl(2 * acosl(-1) * i / length);
        sines[i] = (double)sinl(2 * acosl(-1) * i / length);
    }
    for (int64_t at = 0; at < rows * frequencies; at++) {
        long double real = 0, imaginary = 0;
        for (int64_t i = 0; i < length; i++) {
            real +=
                values[at / frequencies * length + i] * cosines[i * (at % frequencies) % length];
            imaginary -=
                values[at / frequencies * length + i] * sines[i * (at % frequencies) % length];
        }
        sums[2 * at] = (double)real;
        sums[2 * at + 1] = (double)imaginary;
    }
    return sums;
}

/* The lengths have each radix, and a prime that needs a chirp. */
START_TEST(transforms_are_sums_of_waves) {
    static const int64_t shapes[][2] = {{1, 64}, {37, 6}, {19, 120}, {9, 77}, {11, 134}, {5, 600}};
    choose_variant(_i);
    for (int64_t i = 0; i < COUNT_OF(shapes); i++) {
        int64_t length = shapes[i][1];
        double size = sqrt((double)length);
        dv_tensor *x = normal_numbers((dv_ints){shapes[i], 2}), *half = dv_fft_rfft(s, x);
        dv_tensor *whole = dv_fft_fft(s, dv_complex(s, x, dv_zeros_like(s, x)));
        expect_near(dv_view_as_real(s, half), plain_transform(x, length / 2 + 1), 16, size);
        expect_near(dv_view_as_real(s, whole), plain_transform(x, length), 16, size);
        expect_near(dv_fft_irfft_with(s, half, length, -1, NULL), elements_of(x), 16, 1);
        expect_near(dv_real(s, dv_fft_ifft(s, whole)), elements_of(x), 16, 1);
        dv_scope_reset(s);
    }
}
END_TEST

void add_fourier_tests(TCase *tests) {
    add_variants(tests, transforms_are_sums_of_waves);
}
