// `reproject` of tests/checks/models, differentiated by Ceres.
#include <ceres/autodiff_cost_function.h>
#include <ceres/rotation.h>

namespace {

struct Reprojection {
    const double *seen;

    template <typename T> bool operator()(const T *camera, const T *point, T *residual) const {
        const T relative[3] = {point[0] - camera[3], point[1] - camera[4], point[2] - camera[5]};
        T turned[3];
        ceres::AngleAxisRotatePoint(camera, relative, turned);
        const T depth = turned[2] + 6.0;
        const T x = turned[0] / depth;
        const T y = turned[1] / depth;
        const T radius = x * x + y * y;
        const T scale = camera[6] * (1.0 + radius * (camera[7] + radius * camera[8]));
        residual[0] = scale * x - seen[0];
        residual[1] = scale * y - seen[1];
        return true;
    }
};

} // namespace

// The arrays are the camera, the point, what is seen, the residual, and its two Jacobians.
extern "C" void evaluate(void **pointers) {
    double **arrays = reinterpret_cast<double **>(pointers);
    static const ceres::AutoDiffCostFunction<Reprojection, 2, 9, 3> cost(
        new Reprojection{arrays[2]});
    cost.Evaluate(arrays, arrays[3], arrays + 4);
}
