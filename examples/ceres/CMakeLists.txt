# cmake -B build && cmake --build build && build/adjust
cmake_minimum_required(VERSION 3.20)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(bundle C CXX)
enable_testing()

find_package(Ceres 2 REQUIRED)
find_package(derivc-tool 0.1 REQUIRED)
derivc_add_ops(bundle SPEC native_functions.yaml bundle.dv TARGET standalone)

add_executable(adjust adjust.cpp)
target_link_libraries(adjust PRIVATE bundle Ceres::ceres)
add_test(NAME adjust COMMAND adjust)
