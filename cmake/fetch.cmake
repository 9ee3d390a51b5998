# Helpers for dependencies.cmake.

include(FetchContent)

# find_package, unless MARKOVKIT_FETCH is on or an enclosing project already has the target.
macro(markovkit_find target)
  if(NOT TARGET ${target} AND NOT MARKOVKIT_FETCH)
    find_package(${ARGN} QUIET)
  endif()
endmacro()

# Downloads and unpacks a release without running its build. Sets `source` to its folder.
function(markovkit_fetch name url sha256)
  message(STATUS "markovkit: fetching ${name}")
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR not-built)
  FetchContent_MakeAvailable(${name})
  set(source ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# Runs a fetched project's own build with the given NAME=VALUE settings. Its libraries are static,
# so that a wheel needs nothing beside it, and its install rules are ignored.
function(markovkit_build name source)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(BUILD_SHARED_LIBS OFF)
  set(BUILD_TESTING OFF)
  foreach(setting IN LISTS ARGN)
    string(REPLACE "=" ";" setting ${setting})
    set(${setting})
  endforeach()
  add_subdirectory(${source} ${PROJECT_BINARY_DIR}/fetched/${name} EXCLUDE_FROM_ALL)
endfunction()

function(markovkit_header_library target folder)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${folder})
endfunction()

function(markovkit_c_library name alias folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${folder})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  add_library(${alias} ALIAS ${name})
endfunction()

# Header-only dependencies, which users of the installed package do not need.
function(markovkit_use_headers target)
  foreach(dependency IN LISTS ARGN)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${dependency}>)
  endforeach()
endfunction()

# Compiled dependencies. The installed package finds the system's again, and carries a copy of those
# that were built here.
function(markovkit_use_libraries target)
  set(folder ${CMAKE_INSTALL_LIBDIR}/markovkit)
  foreach(dependency IN LISTS ARGN)
    get_target_property(from_system ${dependency} IMPORTED)
    if(from_system)
      target_link_libraries(${target} PRIVATE ${dependency})
      list(APPEND markovkit_system_libraries ${dependency})
      continue()
    endif()
    string(REGEX REPLACE ".*::" "" name ${dependency})
    target_link_libraries(${target} PRIVATE
      $<BUILD_INTERFACE:${dependency}> $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${folder}/${name}.a>)
    if(MARKOVKIT_INSTALL)
      install(FILES $<TARGET_FILE:${dependency}> DESTINATION ${folder} RENAME ${name}.a)
    endif()
  endforeach()
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set(markovkit_system_libraries ${markovkit_system_libraries} PARENT_SCOPE)
endfunction()
