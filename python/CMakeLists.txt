# Leaves an importable package at <build>/python/markovkit. Under scikit-build-core, the component
# "python" is what goes into the wheel.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # With the TLS dialect that nanobind would choose, Clang 22.1 defines a symbol of GNU ld's own.
  set(NB_HAS_MTLS_GNU2 OFF)
endif()
find_package(nanobind CONFIG REQUIRED)

set(package "${CMAKE_CURRENT_BINARY_DIR}/markovkit")

file(GLOB binding_sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(markovkit_python NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(markovkit_python PRIVATE markovkit::markovkit Python::NumPy)
target_compile_definitions(markovkit_python PRIVATE MARKOVKIT_VERSION="${PROJECT_VERSION}")
set_target_properties(markovkit_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>")

set(sources "${CMAKE_CURRENT_SOURCE_DIR}/markovkit")
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE "${sources}"
  markovkit/*.py markovkit/py.typed)
foreach(file IN LISTS package_files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY "${package}/${folder}")
  file(CREATE_LINK "${sources}/${file}" "${package}/${file}" SYMBOLIC COPY_ON_ERROR)
endforeach()

nanobind_add_stub(markovkit_python_stub
  MODULE markovkit._core
  OUTPUT "${package}/_core.pyi"
  PYTHON_PATH "${CMAKE_CURRENT_BINARY_DIR}"
  DEPENDS markovkit_python)

if(SKBUILD)
  install(TARGETS markovkit_python LIBRARY DESTINATION markovkit COMPONENT python)
  install(FILES "${package}/_core.pyi" DESTINATION markovkit COMPONENT python)
  install(TARGETS markovkit_program RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
endif()
