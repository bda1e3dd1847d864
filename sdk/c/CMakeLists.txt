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
include(cmake/rust-target.cmake)

set(KENNING_RUST_TARGET "$ENV{CARGO_BUILD_TARGET}" CACHE STRING "Rust's target. By default, that of the C compiler")
execute_process(COMMAND "${CARGO}" -vV OUTPUT_VARIABLE about COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ".*host: ([^\r\n]+).*" "\\1" host "${about}")
set(target "${KENNING_RUST_TARGET}")
if(NOT target)
    kenning_rust_target(target "${host}")
endif()
if(NOT target)
    message(FATAL_ERROR "Set KENNING_RUST_TARGET to this system's name in `rustc --print target-list`")
endif()

option(KENNING_TLS "Build tls:// and wss://" ON)
option(KENNING_WEBTRANSPORT "Build https://, if KENNING_TLS is on too" ON)
option(KENNING_SERVER "Build the kenning_server_ functions" ON)
set(feature_flags "")
if(NOT (KENNING_TLS AND KENNING_WEBTRANSPORT AND KENNING_SERVER))
    set(feature_flags --no-default-features)
    if(KENNING_TLS AND KENNING_WEBTRANSPORT)
        list(APPEND feature_flags --features webtransport)
    elseif(KENNING_TLS)
        list(APPEND feature_flags --features tls)
    endif()
    if(KENNING_SERVER)
        list(APPEND feature_flags --features server)
    endif()
endif()

# Cargo chooses the dependencies' features by the packages that it is asked for.
set(KENNING_CARGO_SELECTION "--package;kenning-c" CACHE STRING "What cargo builds, to share another build's work")
mark_as_advanced(KENNING_CARGO_SELECTION)

set(cargo_flags "")
set(cargo_environment "")
# Naming the host would only keep cargo from using what it has built already.
if(KENNING_RUST_TARGET OR NOT target STREQUAL host)
    set(cargo_flags --target ${target})
    string(APPEND target_directory "/${target}")
endif()
# Rust finds Microsoft's and Apple's linkers by itself.
if(CMAKE_CROSSCOMPILING AND NOT target MATCHES "msvc$|-apple-")
    string(MAKE_C_IDENTIFIER "CARGO_TARGET_${target}" setting)
    string(TOUPPER "${setting}" setting)
    list(APPEND cargo_environment "${setting}_LINKER=${CMAKE_C_COMPILER}")
    # For the C in ring.
    string(MAKE_C_IDENTIFIER "${target}" c_setting)
    list(APPEND cargo_environment "CC_${c_setting}=${CMAKE_C_COMPILER}" "AR_${c_setting}=${CMAKE_AR}")
    set(link_flags "")
    if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILER_ID MATCHES "Clang")
        string(APPEND link_flags " -Clink-arg=--target=${CMAKE_C_COMPILER_TARGET}")
    endif()
    if(CMAKE_SYSROOT)
        string(APPEND link_flags " -Clink-arg=--sysroot=${CMAKE_SYSROOT}")
        list(APPEND cargo_environment "CFLAGS_${c_setting}=--sysroot=${CMAKE_SYSROOT}")
    endif()
    list(APPEND cargo_environment "${setting}_RUSTFLAGS=$ENV{${setting}_RUSTFLAGS}${link_flags}")
endif()

if(CMAKE_BUILD_TYPE STREQUAL "Debug")
    set(profile dev)
    set(built "${target_directory}/debug")
else()
    set(profile release)
    set(built "${target_directory}/release")
endif()

set(static_library "${CMAKE_STATIC_LIBRARY_PREFIX}kenning_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
if(WIN32)
    # Rust gives a DLL no prefix, even for MinGW. Windows looks for it beside programs.
    set(shared_library kenning_c.dll)
    set(shared_folder bin)
    set(import_library kenning_c.dll.lib)
    if(NOT target MATCHES "msvc$")
        set(import_library libkenning_c.dll.a)
    endif()
    install(FILES "${built}/${import_library}" DESTINATION lib)
else()
    set(shared_library "${CMAKE_SHARED_LIBRARY_PREFIX}kenning_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
    set(shared_folder lib)
endif()

# What the static library needs of the system.
if(WIN32)
    set(system_libraries advapi32 bcrypt crypt32 dbghelp ncrypt ntdll secur32 userenv ws2_32)
elseif(ANDROID)
    set(system_libraries m ${CMAKE_DL_LIBS})
else()
    set(system_libraries pthread m ${CMAKE_DL_LIBS})
endif()
list(JOIN system_libraries " -l" system_flags)
if(CMAKE_SYSTEM_NAME STREQUAL "Darwin" AND KENNING_TLS)
    # For the system's roots.
    list(APPEND system_libraries "-framework Security" "-framework CoreFoundation")
    string(APPEND system_flags " -framework Security -framework CoreFoundation")
endif()

add_custom_target(libraries ALL
    COMMAND "${CMAKE_COMMAND}" -E env ${cargo_environment}
        "${CARGO}" build ${KENNING_CARGO_SELECTION} --profile ${profile} ${cargo_flags} ${feature_flags}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)

configure_package_config_file(cmake/kenning-config.cmake.in kenning-config.cmake INSTALL_DESTINATION lib/cmake/kenning)
write_basic_package_version_file(kenning-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/kenning.pc.in kenning.pc @ONLY)

install(FILES include/kenning.h DESTINATION include)
install(FILES "${built}/${static_library}" DESTINATION lib)
install(PROGRAMS "${built}/${shared_library}" DESTINATION ${shared_folder})
install(FILES "${PROJECT_BINARY_DIR}/kenning-config.cmake" "${PROJECT_BINARY_DIR}/kenning-config-version.cmake"
    DESTINATION lib/cmake/kenning)
install(FILES "${PROJECT_BINARY_DIR}/kenning.pc" DESTINATION lib/pkgconfig)
install(FILES ../../LICENSE-APACHE ../../LICENSE-MIT DESTINATION share/doc/kenning)
