// Writes one load in one transaction, which also stores its number. That says after a crash whether
// to write it again, with no prepared transactions or other setting of the server.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/postgres_load.h"
#include "headrace/sink.h"
#include "operators/sink_state.h"

namespace headrace::internal {

// The record of each is a Segment of one line.
using Refusals = std::vector<Refusal>;

class TableWriter {
 public:
  // Unless it `goes_on`, it stops at the first row that is refused, and writes nothing.
  TableWriter(PostgresConnection& connection, const PostgresTable& table, bool goes_on);

  bool Exists();
  // With the columns of all those.
  void Create(std::span<const Segment> segments);
  ColumnForms FindColumnForms();
  // Throws unless rows of that shape can be written.
  void Check(const Segment& shape);

  // For a load that is written already, it returns what was refused then.
  Refusals Write(const Prepared& prepared, std::span<const Segment> segments);

 private:
  bool Has(const std::string& table);
  void CreateOnce(const std::string& table, const std::string& columns);
  void WriteSegment(const Segment& segment);
  void WriteLines(const Segment& segment, std::string_view lines);
  std::string Upsert(const Segment& segment, const std::string& staging) const;
  void Refuse(const Segment& segment, std::string_view lines, const std::string& cause);

  PostgresConnection& connection_;
  const PostgresTable& table_;
  const std::string name_;
  const std::string loads_;
  const bool goes_on_;
  Refusals refusals_;
};

}  // namespace headrace::internal
