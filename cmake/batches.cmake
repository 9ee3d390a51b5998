# Compiles the targets that follow as unity builds, through a launcher that keeps apart the files
# whose private names clash. See "Batches" in docs/contributing.md.

find_program(MARKOVKIT_BATCH_PYTHON python3)
if(MARKOVKIT_BATCH_PYTHON AND CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux")
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)
  # GCC takes an included source for a header, in which a member of a private type is suspect.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER
    ${MARKOVKIT_BATCH_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/together.py compile ${CMAKE_LINKER})
endif()
