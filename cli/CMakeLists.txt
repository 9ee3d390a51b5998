file(GLOB program_sources CONFIGURE_DEPENDS *.cpp)
add_executable(markovkit_program ${program_sources})
target_link_libraries(markovkit_program PRIVATE markovkit::markovkit CLI11::CLI11 fmt::fmt)
target_compile_definitions(markovkit_program PRIVATE MARKOVKIT_VERSION="${PROJECT_VERSION}")
set_target_properties(markovkit_program PROPERTIES
  OUTPUT_NAME markovkit RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(MARKOVKIT_INSTALL)
  install(TARGETS markovkit_program)
endif()
