# Finds NVIDIA's headers, in Python's wheels or else in a toolkit, as the target cuda_headers.
# Set KS_CUDA_ROOTS to folders that hold an `include` to choose others.

if(NOT KS_CUDA_ROOTS)
  find_package(Python COMPONENTS Interpreter QUIET)
  if(Python_FOUND)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -c
        "import sys; print(*(path + '/nvidia/cu13' for path in sys.path if path), sep=';', end='')"
      OUTPUT_VARIABLE KS_CUDA_ROOTS)
  endif()
  file(GLOB fetched_by_make "${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu13")
  list(APPEND KS_CUDA_ROOTS ${fetched_by_make} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /usr)
endif()

add_library(cuda_headers INTERFACE)
foreach(header cupti_range_profiler.h cuda.h crt/host_defines.h nvml.h nvtx3/nvToolsExt.h)
  string(MAKE_C_IDENTIFIER "KS_FOLDER_OF_${header}" folder)
  find_path(${folder} ${header} PATHS ${KS_CUDA_ROOTS} PATH_SUFFIXES include extras/CUPTI/include
            NO_DEFAULT_PATH)
  if(NOT ${folder})
    message(FATAL_ERROR "${header} was not found. Run `make headers`, which fetches NVIDIA's, or "
                        "set CUDA_HOME to a whole toolkit of CUDA 12.6 Update 2 or later.")
  endif()
  target_include_directories(cuda_headers SYSTEM INTERFACE "${${folder}}")
endforeach()
target_include_directories(cuda_headers SYSTEM INTERFACE "${PROJECT_SOURCE_DIR}/src/vendor/shim")
