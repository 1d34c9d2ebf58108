# tunectl_add_library(TARGET CONTROLS FILE... [SHARED] [PYTHON] [OBJECTIVE FILE] [ALLOW_STALE]
#                     [ALLOW_REPLAY])
#
# A library of the launchers that `tunectl apply` generates at build time. With PYTHON, building it
# also makes their Python modules, whose files the target's property TUNECTL_PYTHON_FILES lists. See
# docs/shipping.md.

if(CMAKE_VERSION VERSION_LESS 3.20)
    set(tunectl_FOUND FALSE)
    set(tunectl_NOT_FOUND_MESSAGE "tunectl needs CMake 3.20 or later")
    return()
endif()

find_program(TUNECTL_EXECUTABLE tunectl HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
if(NOT TUNECTL_EXECUTABLE)
    set(tunectl_FOUND FALSE)
    set(tunectl_NOT_FOUND_MESSAGE "The program tunectl was not found; set TUNECTL_EXECUTABLE")
    return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# FindCUDAToolkit is used if the project has called it. It is not called here, as it wants nvcc.
function(_tunectl_link_driver target)
    find_package(Threads REQUIRED)
    target_link_libraries(${target} PRIVATE Threads::Threads)
    if(TARGET CUDA::cuda_driver)
        target_link_libraries(${target} PUBLIC CUDA::cuda_driver)
        return()
    endif()
    set(roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
    find_path(TUNECTL_CUDA_INCLUDE_DIR cuda.h HINTS ${roots} PATH_SUFFIXES include REQUIRED)
    find_library(TUNECTL_CUDA_DRIVER NAMES cuda libcuda.so.1
        PATHS ${roots} PATH_SUFFIXES lib64/stubs lib/stubs)
    target_include_directories(${target} SYSTEM PUBLIC "${TUNECTL_CUDA_INCLUDE_DIR}")
    if(TUNECTL_CUDA_DRIVER MATCHES "/stubs/")
        # By its path, the stub would get into the run-time search path and hide the driver.
        get_filename_component(stubs "${TUNECTL_CUDA_DRIVER}" DIRECTORY)
        target_link_options(${target} PUBLIC "-L${stubs}")
        target_link_libraries(${target} PUBLIC cuda)
    elseif(TUNECTL_CUDA_DRIVER)
        target_link_libraries(${target} PUBLIC "${TUNECTL_CUDA_DRIVER}")
    else()
        target_link_libraries(${target} PUBLIC cuda)
    endif()
endfunction()

# A launcher's files are named by its objective, so a change to that has CMake ask again. Whether
# the controls are stale is left to the build.
function(_tunectl_launcher_name result controls)
    execute_process(COMMAND "${TUNECTL_EXECUTABLE}" check "${controls}" --json ${ARGN}
        RESULT_VARIABLE status OUTPUT_VARIABLE verdict ERROR_VARIABLE cause)
    if(NOT status MATCHES "^[03]$")
        message(FATAL_ERROR "tunectl cannot use ${controls} (${status}):\n ${cause}")
    endif()
    string(JSON name GET "${verdict}" name)
    string(JSON objective GET "${verdict}" objective)
    get_filename_component(objective "${objective}" ABSOLUTE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${controls}" "${objective}")
    set(${result} "${name}" PARENT_SCOPE)
endfunction()

function(tunectl_add_library target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED;PYTHON;ALLOW_STALE;ALLOW_REPLAY" OBJECTIVE
        CONTROLS)
    if(NOT arg_CONTROLS OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
        message(FATAL_ERROR "usage: tunectl_add_library(TARGET CONTROLS FILE... [SHARED] "
            "[PYTHON] [OBJECTIVE FILE] [ALLOW_STALE] [ALLOW_REPLAY])")
    endif()
    set(options "")
    if(arg_OBJECTIVE)
        get_filename_component(objective "${arg_OBJECTIVE}" ABSOLUTE)
        list(APPEND options --objective "${objective}")
    endif()

    set(names "")
    foreach(file IN LISTS arg_CONTROLS)
        get_filename_component(file "${file}" ABSOLUTE)
        _tunectl_launcher_name(name "${file}" ${options})
        if(NOT name IN_LIST names)
            list(APPEND names "${name}")
            set(controls_of_${name} "")
        endif()
        list(APPEND controls_of_${name} "${file}")
    endforeach()

    if(arg_ALLOW_STALE)
        list(APPEND options --allow-stale)
    endif()
    if(arg_ALLOW_REPLAY)
        list(APPEND options --allow-replay)
    endif()
    if(arg_SHARED)
        add_library(${target} SHARED)
    else()
        add_library(${target} STATIC)
    endif()
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.tunectl")
    get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    set(program "${TUNECTL_EXECUTABLE}")
    if(arg_PYTHON)
        list(APPEND options --python)
        # `apply` splits $CC at its spaces, so a compiler with one in its path cannot be passed on.
        if("C" IN_LIST languages AND NOT CMAKE_C_COMPILER MATCHES " ")
            list(PREPEND program "${CMAKE_COMMAND}" -E env
                "CC=${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_ARG1}")
        endif()
    endif()
    foreach(name IN LISTS names)
        set(python_files "")
        if(arg_PYTHON)
            set(python_files "${folder}/${name}.py" "${folder}/lib${name}.so")
            set_property(TARGET ${target} APPEND PROPERTY TUNECTL_PYTHON_FILES ${python_files})
        endif()
        # The depfile has this run in every build. As a second output, the header would be touched
        # each time, and all that includes it would be compiled again.
        add_custom_command(OUTPUT "${folder}/${name}.c"
            BYPRODUCTS "${folder}/${name}.h" ${python_files}
            COMMAND ${program} apply ${controls_of_${name}} -o "${folder}" ${options}
            DEPENDS ${controls_of_${name}}
            DEPFILE "${folder}/${name}.d"
            COMMENT "Generating the launcher ${name}"
            VERBATIM)
        target_sources(${target} PRIVATE "${folder}/${name}.c" "${folder}/${name}.h")
        if(NOT "C" IN_LIST languages)
            set_source_files_properties("${folder}/${name}.c" PROPERTIES LANGUAGE CXX)
        endif()
    endforeach()
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
    _tunectl_link_driver(${target})
endfunction()

cmake_policy(POP)
