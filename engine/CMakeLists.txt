find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
find_package(RocksDB CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED GLOBAL)
find_package(spdlog CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
# The shared libarchive loads ICU and libxml2, which are larger than all else in a wheel. From the
# static one, the linker takes only what tar needs.
find_library(HEADRACE_LIBARCHIVE NAMES libarchive.a archive REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# The public headers.
add_library(headrace_api INTERFACE)
target_compile_features(headrace_api INTERFACE cxx_std_20)
target_include_directories(headrace_api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(headrace_api INTERFACE absl::statusor)

# A library of all the sources in a folder. It may include only the folders that are added before
# it, which cmake/check_layers.py enforces.
function(headrace_add_layer folder)
  string(REPLACE / _ library headrace_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX /main.cc$)
  add_library(${library} STATIC ${sources})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
  target_link_libraries(${library} PUBLIC ${ARGN})
  headrace_compile_together(${library})
  # A layer is one object file, of which a job needs only a part.
  target_compile_options(${library} PRIVATE -ffunction-sections -fdata-sections)
  # Nothing in these is per item, and they are slow to compile.
  if(folder MATCHES "^(protocol|member|cli)")
    target_compile_options(${library} PRIVATE -O1)
  endif()
endfunction()

headrace_add_layer(platform headrace_api fmt::fmt absl::cleanup Threads::Threads)
headrace_add_layer(format headrace_platform absl::time absl::strings absl::flat_hash_map)
headrace_add_layer(protocol headrace_format headrace_types_proto ${HEADRACE_LIBARCHIVE})
# Its tar writer shares a file with a table of all formats, which would bring in their libraries.
target_link_options(headrace_protocol INTERFACE LINKER:--gc-sections)
headrace_add_layer(plan headrace_format)
headrace_add_layer(columns headrace_plan)
headrace_add_layer(operators headrace_columns absl::btree absl::flat_hash_set)
headrace_add_layer(runtime headrace_operators)
headrace_add_layer(python headrace_operators headrace_worker_proto)
headrace_add_layer(kafka headrace_format headrace::rdkafka)
headrace_add_layer(connectors/file headrace_operators simdjson::simdjson csv z zstd)
headrace_add_layer(connectors/tcp headrace_connectors_file)
headrace_add_layer(connectors/log headrace_runtime)
headrace_add_layer(connectors/kafka headrace_operators headrace_kafka re2)
headrace_add_layer(connectors/postgres headrace_operators simdjson::simdjson PostgreSQL::PostgreSQL
                   zstd)
headrace_add_layer(job headrace_runtime headrace_python headrace_job_host_proto)
headrace_add_layer(testkit headrace_runtime headrace_python)
headrace_add_layer(rows headrace_columns headrace_pipeline_proto simdjson::simdjson absl::str_format)
headrace_add_layer(ends headrace_rows headrace_testkit headrace_connectors_tcp
                   headrace_connectors_log headrace_connectors_kafka headrace_connectors_postgres)
headrace_add_layer(pipeline headrace_ends headrace_job)
headrace_add_layer(storage headrace_format)
headrace_add_layer(storage/rocks headrace_storage RocksDB::rocksdb-shared spdlog::spdlog)
headrace_add_layer(storage/kafka headrace_storage_rocks headrace_kafka spdlog::spdlog)
headrace_add_layer(member/data headrace_storage headrace_protocol headrace_registry_proto
                   OpenSSL::Crypto spdlog::spdlog)
headrace_add_layer(member/backlog headrace_member_data headrace_kafka headrace_connectors_file)
headrace_add_layer(member/jobs headrace_member_backlog headrace_job_host_proto)
headrace_add_layer(member/api headrace_member_jobs)
headrace_add_layer(member/dashboard headrace_member_api PkgConfig::httplib prometheus-cpp::core)
headrace_add_layer(member headrace_member_dashboard headrace_storage_rocks headrace_storage_kafka)
headrace_add_layer(cli headrace_member)
target_compile_definitions(headrace_member_data PUBLIC HEADRACE_VERSION="${PROJECT_VERSION}")
foreach(library headrace_pipeline headrace_member_jobs headrace_cli)
  target_compile_definitions(${library} PRIVATE HEADRACE_SYSTEM_PYTHON="${HEADRACE_PYTHON}")
endforeach()

add_executable(headrace-pipeline pipeline/main.cc)
target_link_libraries(headrace-pipeline PRIVATE headrace_pipeline)
target_link_options(headrace-pipeline PRIVATE LINKER:--gc-sections)
set_target_properties(headrace-pipeline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEADRACE_LIBEXEC})

add_executable(headrace-cli cli/main.cc)
target_link_libraries(headrace-cli PRIVATE headrace_cli CLI11::CLI11)
target_compile_options(headrace-cli PRIVATE -O1)
set_target_properties(headrace-cli PROPERTIES
  OUTPUT_NAME headrace RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
headrace_copy_folder(headrace-cli ${PROJECT_SOURCE_DIR}/dashboard ${HEADRACE_SHARE}/dashboard)
headrace_copy_folder(headrace-cli ${PROJECT_SOURCE_DIR}/examples/starter ${HEADRACE_SHARE}/starter)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
configure_file(${CHART_JS} ${HEADRACE_SHARE}/dashboard/chart.min.js COPYONLY)

# What a job links.
add_library(headrace INTERFACE)
target_link_libraries(headrace INTERFACE headrace_job headrace_testkit headrace_connectors_tcp
                      headrace_connectors_log headrace_connectors_kafka headrace_connectors_postgres)
target_compile_definitions(headrace INTERFACE
  $<BUILD_INTERFACE:HEADRACE_LIBEXEC_FOLDER="${HEADRACE_LIBEXEC}">
  $<INSTALL_INTERFACE:HEADRACE_LIBEXEC_FOLDER="$<INSTALL_PREFIX>/libexec/headrace">)
add_library(headrace::headrace ALIAS headrace)
