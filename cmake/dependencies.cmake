# What a job links. Both this build and the installed package's configuration include this file.
find_package(Threads REQUIRED)
find_package(Protobuf MODULE REQUIRED GLOBAL)
find_package(gRPC CONFIG REQUIRED GLOBAL)
find_package(absl CONFIG REQUIRED GLOBAL)
find_package(fmt CONFIG REQUIRED GLOBAL)
find_package(simdjson CONFIG REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET GLOBAL rdkafka)
