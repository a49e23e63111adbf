// Joins with a further condition, of every kind, against nested loops: the same rows in the same order, spilled or not.
#include "worker/operators/join.h"

#include <gtest/gtest.h>

#include <random>

namespace sluice::exec {
namespace {

constexpr int64_t kNone = -1;

using Table = std::vector<std::vector<int64_t>>;  // By row.

// Rows of a key, a value and their number. Half of them share one key.
Table RandomTable(int64_t rows, uint32_t seed) {
  std::mt19937 random(seed);
  Table table;
  for (int64_t row = 0; row < rows; ++row) {
    const auto key = static_cast<int64_t>(random() % 2 == 0 ? 0 : random() % 20'000);
    table.push_back({key, static_cast<int64_t>(random() % 1000) + (seed == 1 ? 900 : 0), row});
  }
  return table;
}

void ForEachBatch(const Table& table, const std::function<bool(const Batch&)>& take) {
  for (size_t first = 0; first < table.size(); first += kBatchRows) {
    Batch batch{.rows = std::min(kBatchRows, table.size() - first)};
    for (size_t place = 0; place < table[0].size(); ++place) {
      const Column& column = batch.columns.emplace_back(Column::Allocate(TypeKind::kBigint, batch.rows));
      for (size_t row = 0; row < batch.rows; ++row) column.data<int64_t>()[row] = table[first + row][place];
    }
    if (!take(batch)) return;
  }
}

// Each row is the probe row's number, and then the build row's or the mark.
Table NestedLoops(JoinKind kind, const Table& probe, const Table& build) {
  const bool pairs = kind != JoinKind::kSemi && kind != JoinKind::kAnti && kind != JoinKind::kMark;
  Table joined;
  std::vector<bool> build_matched(build.size());
  for (const auto& left : probe) {
    bool matched = false;
    for (const auto& right : build) {
      if (left[0] != right[0] || left[1] >= right[1]) continue;
      build_matched[static_cast<size_t>(right[2])] = matched = true;
      if (pairs) joined.push_back({left[2], right[2]});
    }
    if (!matched && (kind == JoinKind::kLeft || kind == JoinKind::kFull)) joined.push_back({left[2], kNone});
    if (kind == (matched ? JoinKind::kSemi : JoinKind::kAnti)) joined.push_back({left[2]});
    if (kind == JoinKind::kMark) joined.push_back({left[2], matched ? 1 : 0});
  }
  for (size_t row = 0; row < build.size() && (kind == JoinKind::kRight || kind == JoinKind::kFull); ++row) {
    if (!build_matched[row]) joined.push_back({kNone, build[row][2]});
  }
  return joined;
}

struct Collector final : Downstream {
  void Emit(const Batch& batch) override {
    for (size_t row = 0; row < batch.rows; ++row) {
      std::vector<int64_t>& values = rows.emplace_back();
      for (const Column& column : batch.columns) {
        values.push_back(column.IsNull(row) ? kNone : static_cast<int64_t>(Value::At(column, row).integer));
      }
    }
  }
  bool wants_rows() const override { return true; }
  void Report(const Batch&, const Layout&, const RowErrors& errors, const std::string&, OnFail) override {
    ADD_FAILURE() << errors[0].reason;
  }

  Table rows;
};

TEST(Join, AgreesWithNestedLoops) {
  const Table probe = RandomTable(150, 1);
  const Table build = RandomTable(30'000, 2);
  const Type number = TypeKind::kBigint;
  const Layout probe_layout{{1, "key", number}, {2, "value", number}, {3, "row", number}};
  const Layout build_layout{{4, "key", number}, {5, "value", number}, {6, "row", number}};
  JoinOp op{.probe_keys = {1}, .build_keys = {4}, .mark = {7, "mark", TypeKind::kBool}};
  op.residual = std::make_shared<Expr>(Expr{.kind = Expr::Kind::kCall,
                                            .type = TypeKind::kBool,
                                            .name = "<",
                                            .arguments = {MakeColumn(probe_layout[1]), MakeColumn(build_layout[1])}});

  for (const JoinKind kind : {JoinKind::kInner, JoinKind::kLeft, JoinKind::kRight, JoinKind::kFull, JoinKind::kSemi,
                              JoinKind::kAnti, JoinKind::kMark}) {
    op.kind = kind;
    Layout output{probe_layout[2]};
    if (kind != JoinKind::kSemi && kind != JoinKind::kAnti)
      output.push_back(kind == JoinKind::kMark ? op.mark : build_layout[2]);
    const Table expected = NestedLoops(kind, probe, build);
    for (const bool spills : {false, true}) {
      MemoryBudget memory(spills ? 1 : int64_t{1} << 30);
      const std::string folder = testing::TempDir();
      const std::atomic<bool> cancelled = false;
      std::atomic<int64_t> progress = 0;
      Workspace workspace{memory, 1, folder, cancelled, progress};
      Collector collector;
      const OperatorContext context{probe_layout, output, collector, workspace};
      const auto read = [&](const auto& take) { ForEachBatch(build, take); };
      const auto join = MakeJoin(op, BuildJoin(op, {build_layout, read}, context), context);
      ForEachBatch(probe, [&](const Batch& batch) {
        join->Push(batch);
        return true;
      });
      join->Finish();
      EXPECT_EQ(workspace.spilled_bytes > 0, spills);
      EXPECT_TRUE(collector.rows == expected) << "kind " << static_cast<int>(kind) << ", spilled " << spills;
    }
  }
}

}  // namespace
}  // namespace sluice::exec
