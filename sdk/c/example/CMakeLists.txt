cmake_minimum_required(VERSION 3.19)
project(watch C)

find_package(kenning 0.2 REQUIRED)

add_executable(watch watch.c)
# Or kenning::shared.
target_link_libraries(watch PRIVATE kenning::static)
