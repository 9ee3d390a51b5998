cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(MARKOVKIT_CHECKOUT)
  add_subdirectory(${MARKOVKIT_CHECKOUT} markovkit)
else()
  find_package(markovkit 0.1 REQUIRED)
endif()

add_executable(regimes regimes.cpp)
target_link_libraries(regimes PRIVATE markovkit::markovkit)
