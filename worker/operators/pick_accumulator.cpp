// Keeps one row of each group: behind dedupe, first, last, any_value, arg_min, arg_max, and min and max of any type.
#include <algorithm>

#include "worker/operators/accumulator.h"

namespace sluice::exec {
namespace {

// Rows that lead their group at the end of a batch are appended to a store, which is packed when most of it is stale.
class Pick final : public Accumulator {
 public:
  explicit Pick(PickSpec spec) : spec_(std::move(spec)) {
    for (const Type& type : spec_.types) store_.emplace_back(type);
  }

  void Resize(size_t groups) override { leaders_.resize(groups); }

  void Add(const Batch& inputs, Rows groups) override {
    if (spec_.ordering.places.empty()) {
      ChooseByArrival(groups);
    } else {
      ChooseByOrder(inputs, groups);
    }
    Leader* leaders = leaders_.data();
    const uint32_t base = stored_;
    const std::vector<uint32_t> winners =
        RowsWhere(groups.size(), [=](uint32_t row) { return leaders[groups[row]].row == base + row; });
    for (uint32_t i = 0; i < winners.size(); ++i) leaders[groups[winners[i]]].row = base + i;
    for (size_t i = 0; i < store_.size(); ++i) store_[i].AppendRows(inputs.columns[i], winners);
    stored_ += static_cast<uint32_t>(winners.size());
    if (stored_ > 2 * leaders_.size() + kSpareRows) Pack();
  }

  void Emit(size_t first, size_t count, std::vector<Column>& output, RowErrors& /*errors*/) override {
    if (first == 0) Seal();
    std::vector<uint32_t> rows(count);
    for (size_t i = 0; i < count; ++i) rows[i] = std::min(leaders_[first + i].row, stored_);
    for (const Column& column : sealed_) output.push_back(column.Take(rows));
    if (!spec_.emits_seen) return;
    Column& seen = output.emplace_back(Column{TypeKind::kBool, count, Buffer::Filled(count, 1)});
    for (size_t i = 0; i < count; ++i) {
      if (rows[i] == stored_) seen.SetNull(i);
    }
  }

  size_t bytes() const override {
    size_t total = leaders_.capacity() * sizeof(Leader);
    for (const ColumnBuilder& column : store_) total += column.bytes();
    return total;
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  static constexpr size_t kSpareRows = 256;

  struct Leader {
    uint64_t prefix = UINT64_MAX;
    uint32_t row = kNone;  // In the store or, from stored_ on, in the batch being added.
  };

  void ChooseByArrival(Rows groups) {
    for (uint32_t row = 0; row < groups.size(); ++row) {
      uint32_t& leader = leaders_[groups[row]].row;
      leader = spec_.last_of_ties ? stored_ + row : std::min(leader, stored_ + row);
    }
  }

  void ChooseByOrder(const Batch& inputs, Rows groups) {
    const Batch keys = Project(inputs, spec_.ordering.places);
    std::vector<Column> stored_keys;
    for (const size_t place : spec_.ordering.places) stored_keys.push_back(store_[place].View());
    OrderPrefixes(keys.columns[0], spec_.ordering.directions[0], prefixes_);
    const uint32_t base = stored_;
    const auto wins_tie = [&](uint32_t row, uint32_t rival) {
      if (rival == kNone) return true;
      const int order = CompareRows(keys.columns, row, rival < base ? stored_keys : keys.columns,
                                    rival < base ? rival : rival - base, spec_.ordering.directions);
      return order < 0 || (order == 0 && spec_.last_of_ties);
    };
    Leader* leaders = leaders_.data();
    const uint64_t* prefixes = prefixes_.data();
    for (uint32_t row = 0; row < groups.size(); ++row) {
      Leader& leader = leaders[groups[row]];
      const uint64_t prefix = prefixes[row];
      if (prefix == leader.prefix) [[unlikely]] {
        if (wins_tie(row, leader.row)) leader.row = base + row;
        continue;
      }
      // A branch here would be mispredicted all the time.
      const uint32_t wins = -static_cast<uint32_t>(prefix < leader.prefix);
      leader.row ^= (leader.row ^ (base + row)) & wins;
      leader.prefix = std::min(prefix, leader.prefix);
    }
  }

  void Pack() {
    std::vector<uint32_t> live;
    for (Leader& leader : leaders_) {
      if (leader.row == kNone) continue;
      live.push_back(leader.row);
      leader.row = static_cast<uint32_t>(live.size() - 1);
    }
    for (ColumnBuilder& column : store_) {
      const Column old = column.Finish();
      column.AppendRows(old, live);
    }
    stored_ = static_cast<uint32_t>(live.size());
  }

  // Groups without rows get a row of NULLs, after the stored ones.
  void Seal() {
    const bool pad =
        std::any_of(leaders_.begin(), leaders_.end(), [](const Leader& leader) { return leader.row == kNone; });
    for (ColumnBuilder& column : std::span(store_).first(spec_.emitted)) {
      if (pad) column.AppendNull();
      sealed_.push_back(FinishBundled(column));
    }
  }

  PickSpec spec_;
  std::vector<Leader> leaders_;
  std::vector<ColumnBuilder> store_;
  uint32_t stored_ = 0;
  std::vector<uint64_t> prefixes_;
  std::vector<Column> sealed_;
};

}  // namespace

AccumulatorPtr MakePick(PickSpec spec) { return std::make_unique<Pick>(std::move(spec)); }

}  // namespace sluice::exec
