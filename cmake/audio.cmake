# Audio files. libsndfile is under the LGPL and brings its own codecs, so it is never fetched and
# built in: it is the system's, or the build goes without it.

set(MARKOVKIT_AUDIO AUTO CACHE STRING "Read audio files: ON, OFF, or AUTO if libsndfile is found")
if(MARKOVKIT_AUDIO STREQUAL "AUTO")
  find_package(AudioLibraries QUIET)
  if(NOT AudioLibraries_FOUND)
    message(WARNING "markovkit: libsndfile is missing, so this build will refuse "
      "audio files. Install it with its header, or set MARKOVKIT_AUDIO=OFF.")
  endif()
elseif(MARKOVKIT_AUDIO)
  find_package(AudioLibraries REQUIRED)
endif()

if(MARKOVKIT_AUDIO AND AudioLibraries_FOUND)
  markovkit_use_libraries(markovkit audio::sndfile)
  set_source_files_properties(src/io/audio_file.cpp PROPERTIES COMPILE_DEFINITIONS MARKOVKIT_AUDIO)
endif()
