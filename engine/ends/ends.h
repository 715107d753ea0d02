// Sources and sinks as pipeline.proto describes them, for Python pipelines and the shipped jobs.
// Each function adds one node.
#pragma once

#include <filesystem>
#include <memory>

#include "connectors/file/clean_line.h"
#include "headrace/sinks.h"
#include "headrace/sources.h"
#include "plan/plan.h"
#include "rows/layout.h"

namespace headrace::internal {

struct EndBuild {
  Plan& plan;
  std::shared_ptr<const Layout> layout;  // Of the items that are read or written.
  // Where a connector runs, and with which variables. A pipeline's has its folder and the node's
  // index as arguments.
  PythonFunction python;
  std::filesystem::path folder;  // A pipeline's.
};

// Only its files, its interpreter and its variables.
PythonFunction EnvironmentOf(const PythonFunction& function);

Flow ReadEnd(const EndBuild& build, const planned::Read& read);
Flow WriteEnd(const EndBuild& build, const planned::Write& write, const Flow& input);

// Throws std::invalid_argument if a source of the plan would read what the sink writes.
void RefuseLoop(const Plan& plan, const AnySink& sink);

// As ReadEnd, for files of lines, each of which `clean` may change or drop.
Flow ReadLines(const EndBuild& build, const planned::Read& read, CleanLine clean);

// Makes items of that layout from a source's text or values.
Flow ParseItems(const Flow& input, const planned::Parse& parse,
                std::shared_ptr<const Layout> layout);

// `build` has the layout of the results: that of the items, with one extra.
Flow LookUpInTable(const EndBuild& build, const planned::TableLookUp& look_up, const Flow& input,
                   std::shared_ptr<const Layout> input_layout);

}  // namespace headrace::internal
