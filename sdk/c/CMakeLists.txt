# Builds the libraries with cargo, and installs them with the header, a CMake package and a pkg-config file.
cmake_minimum_required(VERSION 3.19)

find_program(CARGO cargo REQUIRED)
execute_process(
    COMMAND "${CARGO}" metadata --format-version 1 --no-deps
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    OUTPUT_VARIABLE metadata
    COMMAND_ERROR_IS_FATAL ANY)
string(JSON target_directory GET "${metadata}" target_directory)
# Every package in the workspace has the same version.
string(JSON version GET "${metadata}" packages 0 version)

project(kenning VERSION "${version}" LANGUAGES C)
include(CMakePackageConfigHelpers)

if(CMAKE_BUILD_TYPE STREQUAL "Debug")
    set(profile dev)
    set(built "${target_directory}/debug")
else()
    set(profile release)
    set(built "${target_directory}/release")
endif()

set(static_library "${CMAKE_STATIC_LIBRARY_PREFIX}kenning_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared_library "${CMAKE_SHARED_LIBRARY_PREFIX}kenning_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
# What the static library needs of the system.
if(WIN32)
    set(system_libraries advapi32 bcrypt ntdll userenv ws2_32)
    set(import_library "${shared_library}${CMAKE_IMPORT_LIBRARY_SUFFIX}")
    install(FILES "${built}/${import_library}" DESTINATION lib)
else()
    set(system_libraries pthread m ${CMAKE_DL_LIBS})
endif()
list(JOIN system_libraries " -l" system_flags)

add_custom_target(libraries ALL
    COMMAND "${CARGO}" build --package kenning-c --profile ${profile}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    USES_TERMINAL)

configure_package_config_file(cmake/kenning-config.cmake.in kenning-config.cmake INSTALL_DESTINATION lib/cmake/kenning)
write_basic_package_version_file(kenning-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/kenning.pc.in kenning.pc @ONLY)

install(FILES include/kenning.h DESTINATION include)
install(FILES "${built}/${static_library}" DESTINATION lib)
install(PROGRAMS "${built}/${shared_library}" DESTINATION lib)
install(FILES "${PROJECT_BINARY_DIR}/kenning-config.cmake" "${PROJECT_BINARY_DIR}/kenning-config-version.cmake"
    DESTINATION lib/cmake/kenning)
install(FILES "${PROJECT_BINARY_DIR}/kenning.pc" DESTINATION lib/pkgconfig)
install(FILES ../../LICENSE-APACHE ../../LICENSE-MIT DESTINATION share/doc/kenning)
