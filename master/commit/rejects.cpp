#include "master/commit/rejects.h"

#include <simdutf.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/registry/registry.h"
#include "common/data/column_builder.h"
#include "common/plan/staging.h"
#include "master/catalog/hiding.h"

namespace sluice {
namespace {

// Bad rows are sorted and located this many at a time, which bounds the master's memory.
constexpr size_t kWindowRows = 1 << 18;
constexpr int64_t kWriterMemoryBytes = 64 << 20;

void SortRows(std::vector<BadRow>& rows) {
  // Rows without a position, which is then negative, come last.
  std::ranges::sort(rows, {}, [](const BadRow& row) {
    return std::tuple(static_cast<uint64_t>(row.position), row.activity, std::string_view(row.values));
  });
}

// Leaves nothing by which a row could quote what a view hides. Without a position, it is not looked up in its source.
void HideViewsIn(const Plan& plan, std::span<BadRow> rows) {
  if (!HidesViews(plan)) return;
  for (BadRow& row : rows) {
    const auto after = std::ranges::upper_bound(plan.sources, row.position, {}, &PlannedSource::position_base);
    if (after != plan.sources.begin() && IsInView(std::prev(after)->dataset)) row.position = -1;
    row.values.clear();
    if (IsHidden(plan.activities.at(row.activity))) {
      row = {.activity = row.activity, .reason = Format("a row is bad inside a view; {}", kHiddenReason)};
    }
  }
}

// The origin of each of some sorted rows.
std::vector<RowOrigin> Locate(const Plan& plan, std::span<const BadRow> rows) {
  std::vector<RowOrigin> origins(rows.size());
  size_t next = 0;
  for (size_t source = 0; source < plan.sources.size(); ++source) {
    const int64_t base = plan.sources[source].position_base;
    const int64_t limit = source + 1 < plan.sources.size() ? plan.sources[source + 1].position_base : INT64_MAX;
    const size_t first = next;
    std::vector<int64_t> positions;
    for (; next < rows.size() && rows[next].position >= base && rows[next].position < limit; ++next) {
      if (positions.empty() || positions.back() != rows[next].position - base) {
        positions.push_back(rows[next].position - base);
      }
    }
    if (positions.empty()) continue;
    const std::vector<RowOrigin> found = OpenSource(plan.sources[source].spec)->Locate(positions);
    for (size_t row = first, place = 0; row < next; ++row) {
      if (positions[place] != rows[row].position - base) ++place;
      origins[row] = found.at(place);
    }
  }
  return origins;
}

// A row may be bad because it is not UTF-8, and text columns must be. Such bytes are spelled as \xNN.
std::string WithStrayBytesEscaped(std::string_view bytes) {
  std::string text;
  while (true) {
    const simdutf::result result = simdutf::validate_utf8_with_errors(bytes.data(), bytes.size());
    if (result.is_ok()) return text += bytes;
    text += bytes.substr(0, result.count);
    text += Format("\\x{:02x}", static_cast<unsigned char>(bytes[result.count]));
    bytes.remove_prefix(result.count + 1);
  }
}

// In the order of RejectSchema.
Batch RejectBatch(const Plan& plan, std::span<const BadRow> rows, std::span<const RowOrigin> origins) {
  std::vector<ColumnBuilder> columns;
  for (const Field& field : RejectSchema()) columns.emplace_back(field.type);
  for (size_t i = 0; i < rows.size(); ++i) {
    auto column = columns.begin();
    const auto add_text = [&](std::string_view text) {
      text.empty() ? column->AppendNull() : column->AppendText(WithStrayBytesEscaped(text));
      ++column;
    };
    const ActivityLabel& activity = plan.activities.at(rows[i].activity);
    add_text(activity.dataset);
    add_text(activity.step);
    add_text(origins[i].file);
    origins[i].line == 0 ? column->AppendNull() : column->Append(origins[i].line);
    ++column;
    add_text(rows[i].column);
    add_text(rows[i].reason);
    add_text(origins[i].raw ? *origins[i].raw : rows[i].values);
  }
  Batch batch{.rows = rows.size()};
  for (ColumnBuilder& column : columns) batch.columns.push_back(column.Finish());
  return batch;
}

void ForEachChunk(std::span<const AttemptResult> results, const std::function<void(std::vector<BadRow>)>& take) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].rejected == 0) continue;
    bool taking = false;
    try {
      ReadStagedRejects(results[i].rejects_receipt, [&](std::vector<BadRow> rows) {
        taking = true;
        take(std::move(rows));
        taking = false;
      });
    } catch (const Error& error) {
      if (taking) throw;
      throw StagedOutputLost(error.what(), {i});
    }
  }
}

}  // namespace

std::string DescribeBadRow(const Plan& plan, BadRow row) {
  HideViewsIn(plan, {&row, 1});
  RowOrigin origin;
  try {
    origin = Locate(plan, std::span(&row, 1)).front();
  } catch (const Error& error) {
    origin.file = Format("(the row cannot be found again: {})", error.what());
  }
  const ActivityLabel& activity = plan.activities.at(row.activity);
  std::string text = origin.file;
  if (origin.line > 0) text += Format(":{}", origin.line);
  if (!text.empty()) text += ": ";
  if (!row.column.empty()) text += Format("column {}: ", row.column);
  text += Format("{}\n  in dataset {}, step {}", row.reason, activity.dataset, activity.step);
  if (activity.line > 0) text += Format(" (line {} of the workflow)", activity.line);
  const std::string& raw = origin.raw ? *origin.raw : row.values;
  if (!raw.empty()) text += Format("\n  the row: {}", Quoted(raw));
  return WithStrayBytesEscaped(text);
}

void CheckRejectLimit(const Plan& plan, std::span<const AttemptResult> results) {
  int64_t rejected = 0;
  int64_t read = plan.spared.rows_read;
  for (const AttemptResult& result : results) {
    rejected += result.rejected;
    if (!plan.stages[result.stage].only_fills) read += result.rows_read;
  }
  const RejectPolicy& policy = plan.rejects.value();
  // A row may fail in several branches, so that even "100%" could be passed. The margin keeps 29% of 100 rows at 29.
  const double by_share = policy.max_share * static_cast<double>(read) * (1 + 1e-12);
  const int64_t allowed = std::min(policy.max_rows, policy.max_share < 1 ? static_cast<int64_t>(by_share) : INT64_MAX);
  if (rejected <= allowed) return;
  std::vector<BadRow> first;
  ForEachChunk(results, [&](std::vector<BadRow> rows) {
    rows.insert(rows.end(), first.begin(), first.end());
    SortRows(rows);
    if (!rows.empty()) first = {rows.front()};
  });
  if (HidesViews(plan)) {
    Throw(ErrorKind::kFailed, "more rows are bad than the 'max' of 'rejects' allows. The first is\n{}",
          DescribeBadRow(plan, first.at(0)));
  }
  Throw(ErrorKind::kFailed, "{} of {} rows are bad, and the 'max' of 'rejects' allows {}. The first is\n{}", rejected,
        read, allowed, DescribeBadRow(plan, first.at(0)));
}

std::string WriteRejects(const Plan& plan, const Target& target, const StagingId& staging,
                         std::span<const AttemptResult> results) {
  MemoryBudget memory(kWriterMemoryBytes);
  const RangeTracker range({0, 1});
  const auto writer = target.Open({.staging = staging, .attempt = 1, .range = range, .memory = memory});
  std::vector<BadRow> window;
  const auto flush = [&] {
    SortRows(window);
    HideViewsIn(plan, window);
    std::ranges::stable_partition(window, [](const BadRow& row) { return row.position >= 0; });
    const std::vector<RowOrigin> origins = Locate(plan, window);
    for (size_t first = 0; first < window.size(); first += kBatchRows) {
      const size_t count = std::min(kBatchRows, window.size() - first);
      RowErrors errors;
      writer->Write(RejectBatch(plan, {&window[first], count}, {&origins[first], count}), errors);
      if (!errors.empty()) {
        Throw(ErrorKind::kFailed, "cannot write a bad row to {}: {}", target.Describe(), errors.front().reason);
      }
    }
    window.clear();
  };
  ForEachChunk(results, [&](std::vector<BadRow> rows) {
    std::ranges::move(rows, std::back_inserter(window));
    if (window.size() >= kWindowRows) flush();
  });
  flush();
  return writer->Finish();
}

}  // namespace sluice
