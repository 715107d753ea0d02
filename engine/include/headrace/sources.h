// Where a stream can start. docs/guarantees.md states what each promises after a crash.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "headrace/aggregates.h"
#include "headrace/internal/readers.h"
#include "headrace/item.h"
#include "headrace/record.h"
#include "headrace/source.h"
#include "headrace/source_options.h"

namespace headrace::sources {

// Item number n is `make(n)`, which must depend on nothing else for a restart to repeat it.
template <std::invocable<uint64_t> Make, Item T = internal::ResultOf<Make, uint64_t>>
Source<T> Generator(Make make, GeneratorOptions options = {}) {
  return internal::Typed<T>(internal::GeneratorSource(
      [make](uint64_t begin, uint64_t end) mutable {
        return internal::Generate<T>(make, begin, end);
      },
      options));
}

template <Item T>
Source<T> Items(std::vector<T> items) {
  const auto all = std::make_shared<const std::vector<T>>(std::move(items));
  Source<T> source =
      Generator([all](uint64_t n) -> T { return (*all)[n]; }, {.count = all->size()});
  source.name = "items";
  return source;
}

// Items stored as another type are converted where they can be, so that text published from the
// command line reads as numbers. One that cannot be is rejected.
template <Item T>
Source<T> Topic(const std::string& name, StartFrom start, OnLoss on_loss = OnLoss::kFail) {
  return internal::Typed<T>(
      internal::LogSource("topic", name, internal::TypeOf<T>(), start, on_loss));
}

// Every update of a map, in order.
template <Item K, Item V>
Source<std::pair<K, V>> MapJournal(const std::string& name, StartFrom start,
                                   OnLoss on_loss = OnLoss::kFail) {
  using Entry = std::pair<K, V>;
  return internal::Typed<Entry>(
      internal::LogSource("map", name, internal::TypeOf<Entry>(), start, on_loss));
}

// The file sources take a file, a folder, a glob, or "-" for the standard input of `headrace run`.
// They read any line ends, and decompress gzip and zstd. They throw std::invalid_argument at once
// if there is nothing to read or to watch.

// An item for each line, empty ones too.
Source<std::string> FileLines(const std::string& path, FileOptions options = {});

// An item for each line that is not blank, or for each object of a file that is an array, made by
// `parse`.
template <std::invocable<const Record&> Parse>
auto JsonLines(const std::string& path, Parse parse, FileOptions options = {}) {
  return internal::RecordsAs(path, options, std::nullopt, parse);
}

// An item for each row below the header that is not empty, made by `parse`.
template <std::invocable<const Record&> Parse>
auto Csv(const std::string& path, CsvFormat format, Parse parse, FileOptions options = {}) {
  return internal::RecordsAs(path, options, std::move(format), parse);
}

// Each split of `source` ends after this many items.
template <Item T>
Source<T> Limit(Source<T> source, uint64_t count) {
  return internal::Typed<T>(
      internal::LimitedSource(internal::Untyped(source), count, internal::TypeOf<T>()));
}

// Connects to a server and yields its lines until it closes the connection.
Source<std::string> TcpLines(const std::string& host, uint16_t port);

}  // namespace headrace::sources
