# cmake -DDOCS=folder -DOUTPUT=file -P manual_examples.cmake
#
# Writes a test for each page of the manual, whose body is that page's C++ examples in order.

set(source "#include \"manual_page.hpp\"\n")
string(APPEND source "#pragma push_macro(\"assert\")\n#undef assert\n")
string(APPEND source "#define assert(...) EXPECT_TRUE((__VA_ARGS__))\n")

file(GLOB pages ${DOCS}/*.md)
foreach(page IN LISTS pages)
  file(READ ${page} text)
  set(body "")
  while(text MATCHES "\n```cpp\n([^`]*)```(.*)")
    string(APPEND body "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
  endwhile()
  if(NOT body STREQUAL "")
    string(REGEX REPLACE "#include <markovkit/[^\n]*\n" "" body "${body}")
    cmake_path(GET page STEM name)
    string(MAKE_C_IDENTIFIER ${name} name)
    string(APPEND source "\nTEST_F(ManualPage, ${name}) {\n${body}}\n")
  endif()
endforeach()

string(APPEND source "\n#pragma pop_macro(\"assert\")\n")
file(WRITE ${OUTPUT}.new "${source}")
file(COPY_FILE ${OUTPUT}.new ${OUTPUT} ONLY_IF_DIFFERENT)
