# Tests the installed package. scripts/test-c and scripts/test-platforms run them.
cmake_minimum_required(VERSION 3.19)
project(kenning_tests C CXX)

find_package(kenning 0.1 REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_definitions(_POSIX_C_SOURCE=200809L)

add_library(support STATIC support.c loopback.c)
target_link_libraries(support PUBLIC kenning::shared m $<$<PLATFORM_ID:Windows>:ws2_32>)

add_executable(replay replay.c dump.c items.c poses.c predicting.c spelling.c)
add_executable(calls calls.c)
add_executable(drawing drawing.c prediction.c)
add_executable(nested nested.c)
add_executable(sockets sockets.c)
add_executable(bare bare.c)
add_executable(live live.c)
add_executable(from_cpp from_cpp.cpp)
foreach(test replay calls drawing nested sockets bare live from_cpp)
    target_link_libraries(${test} PRIVATE support)
endforeach()
