#include "connectors/postgres/table_writer.h"

#include <algorithm>

#include "connectors/postgres/sql_text.h"
#include "fmt/format.h"
#include "format/scalar_text.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

// A server may be set to answer before a commit is on its disk, and the load would then be dropped.
constexpr const char* kBegin =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; "
    "SELECT set_config('synchronous_commit', 'local', true) "
    "WHERE current_setting('synchronous_commit') = 'off'";

constexpr const char* kLoadsColumns =
    "writer text PRIMARY KEY, number bigint NOT NULL, refused bytea, "
    "written timestamptz NOT NULL DEFAULT now()";

// Whole lines: as many as fit, and at least one.
std::string_view FirstLines(std::string_view lines, size_t bytes) {
  const size_t end = lines.rfind('\n', bytes);
  return lines.substr(0, (end == std::string_view::npos ? lines.find('\n') : end) + 1);
}

}  // namespace

TableWriter::TableWriter(PostgresConnection& connection, const PostgresTable& table, bool goes_on)
    : connection_(connection),
      table_(table),
      name_(QuoteTable(table.table)),
      loads_(QuoteTable(table.table.substr(0, table.table.find('.') + 1) + "headrace_loads")),
      goes_on_(goes_on) {}

bool TableWriter::Has(const std::string& table) {
  return CellOf(connection_.Run("SELECT to_regclass($1)", {table}).get(), 0, 0).has_value();
}

bool TableWriter::Exists() {
  if (!Has(loads_)) {
    try {
      CreateOnce(loads_, kLoadsColumns);
    } catch (const PostgresError& error) {
      throw std::runtime_error(fmt::format(
          "{}. To write each row once, the job needs the table {} ({}), and may read and write it",
          error.what(), loads_, kLoadsColumns));
    }
  }
  return Has(name_);
}

// IF NOT EXISTS alone fails if two try at once.
void TableWriter::CreateOnce(const std::string& table, const std::string& columns) {
  connection_.RunAll(fmt::format(
      "BEGIN; SELECT pg_advisory_xact_lock({}); CREATE TABLE IF NOT EXISTS {} ({}); COMMIT",
      StableHash("headrace") >> 1, table, columns));
}

void TableWriter::Create(std::span<const Segment> segments) {
  Segment all;
  for (const Segment& segment : segments) {
    for (size_t i = 0; i < segment.columns.size(); ++i) {
      const auto at = std::ranges::find(all.columns, segment.columns[i]) - all.columns.begin();
      if (at == std::ssize(all.columns)) all.columns.push_back(segment.columns[i]);
      all.types.resize(all.columns.size());
      all.types[at] = WiderType(all.types[at], segment.types[i]);
    }
  }
  std::vector<std::string> parts(all.columns.size());
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] = fmt::format("{} {}", QuoteName(all.columns[i]), SqlNameOf(all.types[i]));
  if (!table_.key.empty()) parts.push_back(fmt::format("PRIMARY KEY ({})", QuoteNames(table_.key)));
  CreateOnce(name_, fmt::to_string(fmt::join(parts, ", ")));
}

ColumnForms TableWriter::FindColumnForms() {
  const PostgresResult found = connection_.Run(
      "SELECT attname, typcategory, typname FROM pg_attribute JOIN pg_type ON pg_type.oid = "
      "atttypid "
      "WHERE attrelid = to_regclass($1)",
      {name_});
  ColumnForms forms;
  for (int row = 0; row < PQntuples(found.get()); ++row) {
    const auto cell = [&](int column) { return *CellOf(found.get(), row, column); };
    ColumnForm& form = forms[std::string(cell(0))];
    if (cell(1) == "A") form = ColumnForm::kArray;
    if (cell(1) == "S") form = ColumnForm::kText;
    if (cell(2) == "json" || cell(2) == "jsonb") form = ColumnForm::kJson;
    if (cell(2) == "bytea") form = ColumnForm::kBytea;
  }
  return forms;
}

void TableWriter::Check(const Segment& shape) {
  try {
    connection_.RunAll(kBegin);
    WriteLines(shape, "");
    connection_.RunAll("ROLLBACK");
  } catch (const PostgresError& error) {
    throw std::runtime_error(fmt::format(
        "cannot write to the table {}. {}{}", name_, error.what(),
        error.state() == "42P10" ? ". The key must be its primary key, or have a unique index"
                                 : ""));
  }
}

Refusals TableWriter::Write(const Prepared& prepared, std::span<const Segment> segments) {
  const std::vector<std::string> load = {prepared.writer, std::to_string(prepared.number)};
  connection_.RunAll(kBegin);
  // The row's lock also makes it wait for a transaction of the writer's last owner.
  const PostgresResult claim = connection_.Run(
      fmt::format("INSERT INTO {} AS loads (writer, number) VALUES ($1, $2) ON CONFLICT (writer) "
                  "DO UPDATE SET number = $2, refused = NULL, written = now() "
                  "WHERE loads.number < $2 RETURNING 1",
                  loads_),
      load);
  if (PQntuples(claim.get()) == 0) {
    const PostgresResult noted = connection_.Run(
        fmt::format(
            "SELECT refused FROM {} WHERE writer = $1 AND number = $2 AND refused IS NOT NULL",
            loads_),
        load);
    connection_.RunAll("ROLLBACK");
    if (PQntuples(noted.get()) == 0) return {};
    return Decode<Refusals>(FromHex(*CellOf(noted.get(), 0, 0)));
  }
  for (const Segment& segment : segments) WriteSegment(segment);
  if (!refusals_.empty()) {
    connection_.Run(fmt::format("UPDATE {} SET refused = $2 WHERE writer = $1", loads_),
                    {prepared.writer, HexOf(Encode(refusals_))});
  }
  connection_.RunAll(goes_on_ || refusals_.empty() ? "COMMIT" : "ROLLBACK");
  return std::move(refusals_);
}

// Pieces shrink where they fail and grow where they do not, until a bad row is alone.
void TableWriter::WriteSegment(const Segment& segment) {
  for (const std::string& key : table_.key) {
    if (std::ranges::count(segment.columns, key) > 0) continue;
    Refuse(segment, segment.lines,
           fmt::format("the record lacks the key's field {}", QuoteJson(key)));
    return;
  }
  size_t bytes = segment.lines.size();
  for (std::string_view rest = segment.lines; !rest.empty() && (goes_on_ || refusals_.empty());) {
    const std::string_view lines = FirstLines(rest, bytes);
    try {
      WriteLines(segment, lines);
      bytes = 2 * lines.size();
    } catch (const PostgresError& error) {
      const bool lacks_column = error.state() == "42703";
      if (!error.blames_data() && !lacks_column) throw;
      connection_.RunAll("ROLLBACK TO SAVEPOINT piece; RELEASE SAVEPOINT piece");
      bytes = lines.size() / 4;
      if (!lacks_column && lines.find('\n') + 1 < lines.size()) continue;
      Refuse(segment, lines, error.what());
    }
    rest.remove_prefix(lines.size());
  }
}

void TableWriter::WriteLines(const Segment& segment, std::string_view lines) {
  const std::string columns = QuoteNames(segment.columns);
  if (table_.key.empty()) {
    connection_.Copy(fmt::format("SAVEPOINT piece; COPY {} ({}) FROM STDIN", name_, columns),
                     lines);
    connection_.RunAll("RELEASE SAVEPOINT piece");
    return;
  }
  // It lasts as long as the connection, since one for each commit would bloat the catalog.
  connection_.RunAll("SAVEPOINT piece");
  const PostgresResult none =
      connection_.Run(fmt::format("SELECT {} FROM {} LIMIT 0", columns, name_));
  std::string shape = name_ + columns;
  for (int i = 0; i < PQnfields(none.get()); ++i)
    shape += fmt::format(" {} {}", PQftype(none.get(), i), PQfmod(none.get(), i));
  const std::string staging = fmt::format("pg_temp.headrace_{:x}", StableHash(shape));
  if (!Has(staging)) {
    std::string change = "ADD headrace_order bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000)";
    for (const std::string& key : table_.key)
      change += ", ALTER " + QuoteName(key) + " SET NOT NULL";
    connection_.RunAll(fmt::format(
        "CREATE TEMPORARY TABLE {0} ON COMMIT DELETE ROWS AS SELECT {1} FROM {2} WITH NO DATA; "
        "ALTER TABLE {0} {3}",
        staging, columns, name_, change));
  }
  connection_.Copy(fmt::format("COPY {} ({}) FROM STDIN", staging, columns), lines);
  connection_.RunAll(Upsert(segment, staging) + "; RELEASE SAVEPOINT piece");
}

// Of several rows with one key, the last counts.
std::string TableWriter::Upsert(const Segment& segment, const std::string& staging) const {
  std::vector<std::string> changes;
  for (const std::string& column : segment.columns) {
    if (std::ranges::count(table_.key, column) == 0)
      changes.push_back(fmt::format("{0} = excluded.{0}", QuoteName(column)));
  }
  return fmt::format(
      "WITH staged AS (DELETE FROM {0} RETURNING *) INSERT INTO {1} ({2}) OVERRIDING SYSTEM VALUE "
      "SELECT DISTINCT ON ({3}) {2} FROM staged ORDER BY {3}, headrace_order DESC "
      "ON CONFLICT ({3}) DO {4}{5}",
      staging, name_, QuoteNames(segment.columns), QuoteNames(table_.key),
      changes.empty() ? "NOTHING" : "UPDATE SET ", fmt::join(changes, ", "));
}

void TableWriter::Refuse(const Segment& segment, std::string_view lines, const std::string& cause) {
  while (!lines.empty()) {
    const std::string line(TakeBytes(lines, lines.find('\n') + 1));
    refusals_.push_back({segment.JsonOf(line),
                         fmt::format("the table {} refuses the row. {}", name_, cause),
                         Encode(Segment{segment.columns, segment.types, line})});
  }
}

}  // namespace headrace::internal
