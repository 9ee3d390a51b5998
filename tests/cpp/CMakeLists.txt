file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(markovkit_tests ${test_sources})
target_include_directories(markovkit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(markovkit_tests PRIVATE MARKOVKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(markovkit_tests PRIVATE
  markovkit::markovkit GTest::gtest_main GTest::gmock hwy::hwy fmt::fmt ZLIB::ZLIB
  nlohmann_json::nlohmann_json markovkit_harnesses)
add_test(NAME markovkit_tests COMMAND markovkit_tests)

# The manual's C++ examples become tests.
set(manual_examples ${CMAKE_CURRENT_BINARY_DIR}/manual_examples.cpp)
add_custom_target(markovkit_manual_examples
  COMMAND ${CMAKE_COMMAND} -DDOCS=${PROJECT_SOURCE_DIR}/docs -DOUTPUT=${manual_examples}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/manual_examples.cmake
  BYPRODUCTS ${manual_examples} VERBATIM)
add_dependencies(markovkit_tests markovkit_manual_examples)
target_sources(markovkit_tests PRIVATE ${manual_examples})
target_include_directories(markovkit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
