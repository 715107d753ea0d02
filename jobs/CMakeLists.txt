# What the shipped jobs have in common. Their ends are those of Python pipelines, and all else is on
# the public API.
add_library(headrace_jobs_shared STATIC
  shared/arguments.cc shared/end_flags.cc shared/endpoints.cc shared/pi_job.cc shared/point_text.cc)
target_include_directories(headrace_jobs_shared PUBLIC .)
target_link_libraries(headrace_jobs_shared PUBLIC headrace::headrace PRIVATE headrace_ends CLI11::CLI11)
set_source_files_properties(shared/arguments.cc PROPERTIES COMPILE_OPTIONS -O1)

add_custom_target(headrace-jobs)
function(ship_job name)
  headrace_add_job(${name} DIRECTORY ${HEADRACE_LIBEXEC}/jobs/${name} ${ARGN})
  target_link_libraries(${name} PRIVATE headrace_jobs_shared)
  # Every submission uploads the executable.
  target_link_options(${name} PRIVATE LINKER:--gc-sections)
  add_dependencies(headrace-jobs ${name})
endfunction()

ship_job(points SOURCES points/points.cc)
ship_job(pi1 SOURCES pi1/pi1.cc PYTHON pi1/python)
ship_job(pi2 SOURCES pi2/pi2.cc PYTHON pi2/python)
ship_job(pi3 SOURCES pi3/pi3.cc PYTHON pi3/python)
ship_job(python-map SOURCES python_map/python_map.cc python_map/function_flags.cc
         PYTHON python_map/python)

add_library(headrace_pgn STATIC chess_heatmap/splitter.cc)
target_include_directories(headrace_pgn PUBLIC .)
ship_job(chess-heatmap SOURCES chess_heatmap/chess_heatmap.cc chess_heatmap/game_source.cc
         chess_heatmap/stale_gifs.cc PYTHON chess_heatmap/python)
headrace_compile_together(chess-heatmap)
find_package(nlohmann_json CONFIG REQUIRED)
target_link_libraries(chess-heatmap PRIVATE headrace_pgn nlohmann_json::nlohmann_json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS chess_heatmap/gallery_head.html)
file(READ chess_heatmap/gallery_head.html gallery_head)
file(CONFIGURE OUTPUT gallery_head.inc CONTENT "R\"html(@gallery_head@)html\"" @ONLY)
target_include_directories(chess-heatmap PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
