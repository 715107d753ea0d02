# headrace_add_job(NAME SOURCES file... [PYTHON folder...] [DIRECTORY output-folder])
#
# Builds a job's executable, and copies each Python folder beside it, where a relative `base_dir`
# is looked up first.
function(headrace_add_job name)
  cmake_parse_arguments(PARSE_ARGV 1 job "" DIRECTORY "SOURCES;PYTHON")
  if(NOT job_DIRECTORY)
    set(job_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  add_executable(${name} ${job_SOURCES})
  target_link_libraries(${name} PRIVATE headrace::headrace)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${job_DIRECTORY})
  foreach(folder IN LISTS job_PYTHON)
    cmake_path(GET folder FILENAME leaf)
    headrace_copy_folder(${name} ${folder} ${job_DIRECTORY}/${leaf})
  endforeach()
endfunction()

# Keeps a copy of a folder up to date whenever the target is built.
function(headrace_copy_folder target from to)
  cmake_path(ABSOLUTE_PATH from)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${from} ${from}/*)
  list(FILTER files EXCLUDE REGEX __pycache__)
  string(MD5 id ${to})
  if(NOT TARGET copy-${id})
    foreach(file IN LISTS files)
      add_custom_command(OUTPUT ${to}/${file} DEPENDS ${from}/${file} VERBATIM
                         COMMAND ${CMAKE_COMMAND} -E copy ${from}/${file} ${to}/${file})
    endforeach()
    list(TRANSFORM files PREPEND ${to}/)
    add_custom_target(copy-${id} DEPENDS ${files})
  endif()
  add_dependencies(${target} copy-${id})
endfunction()
