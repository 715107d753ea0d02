cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(starter LANGUAGES C CXX)

set(HEADRACE_GIT_URL "" CACHE STRING "Build Headrace from here, in place of the installed one")
set(HEADRACE_GIT_TAG main CACHE STRING "")
if(HEADRACE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(headrace GIT_REPOSITORY ${HEADRACE_GIT_URL} GIT_TAG ${HEADRACE_GIT_TAG})
  FetchContent_MakeAvailable(headrace)
else()
  find_package(headrace REQUIRED)
endif()

headrace_add_job(job SOURCES main.cc pipeline.cc PYTHON python)
headrace_add_job(job_test SOURCES pipeline_test.cc pipeline.cc PYTHON python)

enable_testing()
add_test(NAME pipeline COMMAND job_test)
