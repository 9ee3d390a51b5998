find_package(benchmark REQUIRED)

add_executable(markovkit_bench kernels.cpp calls.cpp peak.cpp streaming.cpp)
target_include_directories(markovkit_bench PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(markovkit_bench PRIVATE markovkit::markovkit benchmark::benchmark_main hwy::hwy)

file(GLOB width_sources CONFIGURE_DEPENDS width/*.cpp)
add_executable(markovkit_width ${width_sources})
target_link_libraries(markovkit_width PRIVATE markovkit::markovkit)
