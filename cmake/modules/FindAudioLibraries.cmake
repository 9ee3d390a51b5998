# Distributions ship no CMake package for libsndfile. Defines audio::sndfile.

find_path(sndfile_INCLUDE_DIR sndfile.h)
find_library(sndfile_LIBRARY sndfile)
mark_as_advanced(sndfile_LIBRARY sndfile_INCLUDE_DIR)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(AudioLibraries REQUIRED_VARS sndfile_LIBRARY sndfile_INCLUDE_DIR)

if(AudioLibraries_FOUND AND NOT TARGET audio::sndfile)
  add_library(audio::sndfile UNKNOWN IMPORTED)
  set_target_properties(audio::sndfile PROPERTIES
    IMPORTED_LOCATION ${sndfile_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${sndfile_INCLUDE_DIR})
endif()
