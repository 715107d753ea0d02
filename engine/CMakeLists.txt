find_package(nlohmann_json CONFIG REQUIRED)
find_package(RocksDB CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED GLOBAL)
find_package(spdlog CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(LibArchive REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

# The public headers.
add_library(headrace_api INTERFACE)
target_compile_features(headrace_api INTERFACE cxx_std_20)
target_include_directories(headrace_api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(headrace_api INTERFACE absl::btree absl::node_hash_map absl::statusor)

# A library of all the sources in a folder. It may use only the libraries named after it.
function(headrace_add_layer folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX /main.cc$)
  add_library(headrace_${folder} STATIC ${sources})
  target_include_directories(headrace_${folder} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
  target_link_libraries(headrace_${folder} PUBLIC ${ARGN})
endfunction()

headrace_add_layer(platform headrace_api fmt::fmt absl::cleanup Threads::Threads)
headrace_add_layer(plan headrace_platform absl::time absl::strings absl::flat_hash_map)
headrace_add_layer(operators headrace_plan)
headrace_add_layer(runtime headrace_operators)
headrace_add_layer(python headrace_plan headrace_worker_proto)
headrace_add_layer(connectors headrace_runtime simdjson::simdjson csv)
headrace_add_layer(job headrace_connectors headrace_python headrace_job_host_proto)
headrace_add_layer(storage headrace_plan RocksDB::rocksdb-shared)
#MORE

# What a job links.
add_library(headrace INTERFACE)
target_link_libraries(headrace INTERFACE headrace_job)
add_library(headrace::headrace ALIAS headrace)
