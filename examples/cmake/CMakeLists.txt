cmake_minimum_required(VERSION 3.20)
project(polygon C CXX)
enable_testing()

find_package(derivc 0.1 REQUIRED)
derivc_add_ops(polygon SPEC derivatives.yaml native_functions.yaml SOURCES area.c)

add_executable(triangle main.cpp)
target_link_libraries(triangle PRIVATE polygon)
