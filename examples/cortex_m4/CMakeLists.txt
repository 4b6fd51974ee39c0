# cmake -B build --toolchain cortex_m4.cmake && cmake --build build && ctest --test-dir build -V
cmake_minimum_required(VERSION 3.21)
set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING "")
project(net C)
enable_testing()

find_package(derivc-tool 0.1 REQUIRED)
derivc_add_ops(net SPEC native_functions.yaml net.dv TARGET standalone)

add_executable(train train.c board.c)
target_link_libraries(train PRIVATE net)
target_link_options(train PRIVATE
  -nostartfiles "-T${CMAKE_CURRENT_SOURCE_DIR}/board.ld" LINKER:--gc-sections,--print-memory-usage)
set_target_properties(train PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/board.ld")
add_test(NAME train COMMAND train)
