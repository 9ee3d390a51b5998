# The ordinary tests link the harnesses too, and replay the seeds through them.
add_library(markovkit_harnesses OBJECT data_files.cpp harness.cpp model_files.cpp)
target_include_directories(markovkit_harnesses PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(markovkit_harnesses PUBLIC markovkit::markovkit fmt::fmt)

# Apart from the program, so that any compiler can check it.
add_library(markovkit_fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
target_link_libraries(markovkit_fuzz_entry PRIVATE markovkit_harnesses)

if(MARKOVKIT_FUZZ)
  add_executable(markovkit_fuzz)
  target_link_libraries(markovkit_fuzz PRIVATE markovkit_fuzz_entry markovkit_harnesses)
  target_link_options(markovkit_fuzz PRIVATE -fsanitize=fuzzer)
endif()
