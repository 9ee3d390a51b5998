cmake_minimum_required(VERSION 3.24)
project(markovkit VERSION 0.1.0 LANGUAGES C CXX)

option(MARKOVKIT_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/dependencies.cmake)

file(GLOB_RECURSE markovkit_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(markovkit STATIC ${markovkit_sources})
add_library(markovkit::markovkit ALIAS markovkit)
target_compile_features(markovkit PUBLIC cxx_std_20)
target_include_directories(markovkit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_compile_options(markovkit PRIVATE -Wall -Wextra)
target_link_libraries(markovkit PRIVATE hwy::hwy TBB::tbb Eigen3::Eigen Boost::headers fmt::fmt)
set_target_properties(markovkit PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(MARKOVKIT_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
