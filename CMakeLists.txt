cmake_minimum_required(VERSION 3.20)
project(kernelscope VERSION 0.2.0 LANGUAGES C)

option(KS_TESTS "Build the tests and their doubles" OFF)
option(KS_WERROR "Treat warnings as errors" ${KS_TESTS})
set(KS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wno-missing-field-initializers
                    $<$<BOOL:${KS_WERROR}>:-Werror>)
# Clang, which builds the wheels, would fuse a * b + c on Arm and round otherwise than GCC does.
add_compile_options(-ffp-contract=off)
if(KS_SANITIZE)
  add_compile_options(-fsanitize=${KS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KS_SANITIZE})
endif()

include(cmake/CudaHeaders.cmake)
find_package(Threads REQUIRED)

# The tests link these objects directly, which lets them reach hidden functions.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
# The compiler doesn't list what .incbin embeds.
file(GLOB_RECURSE fatbins CONFIGURE_DEPENDS src/*.fatbin)
foreach(source ${sources})
  file(STRINGS ${source} embedded REGEX "^KS_EMBED")
  if(embedded)
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${fatbins}")
  endif()
endforeach()
add_library(kernelscope_objects OBJECT ${sources})
target_include_directories(kernelscope_objects PUBLIC include src)
target_compile_definitions(kernelscope_objects PRIVATE KS_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}/src")
target_link_libraries(kernelscope_objects PUBLIC cuda_headers Threads::Threads m ${CMAKE_DL_LIBS})

add_library(kernelscope SHARED)
target_link_libraries(kernelscope PRIVATE kernelscope_objects)
target_include_directories(kernelscope INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# CUPTI keeps pointers to our callbacks, so the library must never be unmapped.
target_link_options(kernelscope PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)

include(cmake/Install.cmake)

if(KS_TESTS)
  enable_testing()
  add_subdirectory(tests/doubles)
  add_subdirectory(tests/c)
  # Compiled and linted everywhere. Linking them takes nvcc, and running them a GPU.
  file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c)
  add_library(examples OBJECT ${example_sources})
  target_include_directories(examples PRIVATE include)
endif()
