// Bundle adjustment of a made-up scene, once with derivc's Jacobian and once with Ceres's own.
#include "bundle.h"

#include <ceres/ceres.h>
#include <ceres/rotation.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <random>
#include <vector>

using Pixel = std::array<double, 2>;

// All that a program needs. Ceres wants the Jacobian in a block for each argument.
class Generated : public ceres::SizedCostFunction<2, 9, 3> {
  public:
    explicit Generated(Pixel seen) : seen(seen) {
    }

    bool Evaluate(const double *const *in, double *residual, double **blocks) const override {
        alignas(std::max_align_t) char work[BUNDLE_REPROJECT_WORK_BYTES];
        if (!blocks)
            return bundle_reproject(in[0], in[1], seen.data(), residual, work) == 0;
        double jacobian[BUNDLE_REPROJECT_ROWS][BUNDLE_REPROJECT_COLUMNS];
        int status =
            bundle_reproject_jacobian(in[0], in[1], seen.data(), residual, jacobian[0], work);
        for (std::size_t row = 0; row < 2; row++) {
            if (blocks[0])
                std::copy_n(jacobian[row], 9, blocks[0] + 9 * row);
            if (blocks[1])
                std::copy_n(jacobian[row] + 9, 3, blocks[1] + 3 * row);
        }
        return status == 0;
    }

  private:
    Pixel seen;
};

// The same residual for Ceres to differentiate.
struct Templated {
    Pixel seen;

    template <typename T> bool operator()(const T *camera, const T *point, T *residual) const {
        T p[3];
        ceres::AngleAxisRotatePoint(camera, point, p);
        T x = (p[0] + camera[3]) / (p[2] + camera[5]), y = (p[1] + camera[4]) / (p[2] + camera[5]);
        T radius = x * x + y * y;
        T scale = camera[6] * (1.0 + radius * (camera[7] + radius * camera[8]));
        residual[0] = scale * x - seen[0];
        residual[1] = scale * y - seen[1];
        return true;
    }
};

struct Scene {
    std::vector<std::array<double, 9>> cameras;
    std::vector<std::array<double, 3>> points;
    std::vector<Pixel> seen; // each point by each camera
};

constexpr double NOISE = 0.5; // in pixels

// Takes the pictures, and then moves all but the first two cameras, and every point.
static Scene make_scene() {
    std::mt19937 random(1);
    auto noise = [&](double size) { return std::normal_distribution<>(0, size)(random); };
    Scene scene;
    for (int i = 0; i < 12; i++)
        scene.cameras.push_back(
            {noise(0.2), 0.25 * i, noise(0.2), noise(0.5), noise(0.5), 8, 800, -0.1, 0.02});
    for (int i = 0; i < 1000; i++)
        scene.points.push_back({noise(1), noise(1), noise(1)});
    for (auto &camera : scene.cameras) {
        for (auto &point : scene.points) {
            scene.seen.emplace_back();
            Templated{{noise(NOISE), noise(NOISE)}}(camera.data(), point.data(),
                                                    scene.seen.back().data());
        }
    }
    for (std::size_t i = 2; i < scene.cameras.size(); i++)
        for (int j = 0; j < 7; j++)
            scene.cameras[i][j] += noise(j < 6 ? 0.05 : 20);
    std::fill_n(scene.cameras[2].begin(), 3, 0.0); // where a rotation has no axis
    for (auto &point : scene.points)
        for (double &coordinate : point)
            coordinate += noise(0.1);
    return scene;
}

static ceres::Solver::Summary adjust(Scene &scene, bool is_generated) {
    ceres::Problem problem;
    auto seen = scene.seen.begin();
    for (auto &camera : scene.cameras) {
        for (auto &point : scene.points) {
            ceres::CostFunction *cost;
            if (is_generated)
                cost = new Generated(*seen++);
            else
                cost = new ceres::AutoDiffCostFunction<Templated, 2, 9, 3>(new Templated{*seen++});
            problem.AddResidualBlock(cost, nullptr, camera.data(), point.data());
        }
    }
    // These two hold the scene's place and size.
    problem.SetParameterBlockConstant(scene.cameras[0].data());
    problem.SetParameterBlockConstant(scene.cameras[1].data());

    ceres::Solver::Options options;
    options.linear_solver_type = ceres::DENSE_SCHUR;
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem, &summary);
    std::printf("%-6s: %zu iterations, from %.2f to %.4f pixels, %.2f ms per Jacobian\n",
                is_generated ? "derivc" : "Ceres", summary.iterations.size(),
                std::sqrt(2 * summary.initial_cost / summary.num_residuals),
                std::sqrt(2 * summary.final_cost / summary.num_residuals),
                1e3 * summary.jacobian_evaluation_time_in_seconds /
                    summary.num_jacobian_evaluations);
    return summary;
}

int main() {
    Scene ours = make_scene(), theirs = ours;
    ceres::Solver::Summary first = adjust(ours, true), second = adjust(theirs, false);
    bool agree = first.iterations.size() == second.iterations.size();
    for (std::size_t i = 0; agree && i < first.iterations.size(); i++)
        agree = std::abs(first.iterations[i].cost / second.iterations[i].cost - 1) < 1e-8;
    for (std::size_t i = 0; i < ours.points.size(); i++)
        for (int j = 0; j < 3; j++)
            agree &= std::abs(ours.points[i][j] - theirs.points[i][j]) < 1e-8;
    bool fits = 2 * first.final_cost / first.num_residuals < NOISE * NOISE;
    std::printf("the two %s, and %s\n", agree ? "agree" : "differ",
                fits ? "only the noise is left" : "the fit is poor");
    return !(agree && fits);
}
