#include "worker/operators/window_functions.h"

#include <algorithm>

namespace sluice::exec {

void RowCopier::Copy(int64_t row) {
  if (row < 0) return results().AppendNull();
  if (!cursor_.holds(row)) results();
  pending_.push_back(cursor_.Seek(row));
}

ColumnBuilder& RowCopier::results() {
  if (!pending_.empty()) results_.AppendRows(cursor_.column(place_), pending_);
  pending_.clear();
  return results_;
}

namespace {

// A function of a row's standing alone.
template <typename Formula>
class Ranking final : public WindowFunction {
 public:
  Ranking(Type type, Formula formula) : type_(std::move(type)), formula_(formula) {}

  Column Evaluate(const Batch& page, std::span<const Standing> standings, RowErrors& /*errors*/) override {
    Column results = Column::Allocate(type_, page.rows);
    for (size_t i = 0; i < page.rows; ++i) results.data<decltype(formula_(standings[i]))>()[i] = formula_(standings[i]);
    return results;
  }

 private:
  Type type_;
  Formula formula_;
};

template <typename Formula>
std::unique_ptr<WindowFunction> MakeRanking(TypeKind type, Formula formula) {
  return std::make_unique<Ranking<Formula>>(type, formula);
}

double ShareOf(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

class Ntile final : public WindowFunction {
 public:
  explicit Ntile(const WindowContext& context) : place_(IndexOf(context.layout, context.call.call.arguments[0])) {}

  Column Evaluate(const Batch& page, std::span<const Standing> standings, RowErrors& errors) override {
    const Column& counts = page.columns[place_];
    ColumnBuilder results(TypeKind::kBigint);
    for (uint32_t i = 0; i < page.rows; ++i) {
      const int64_t tiles = counts.data<int64_t>()[i];
      if (counts.IsNull(i) || tiles <= 0) {
        if (!counts.IsNull(i)) errors.push_back({i, "ntile needs a number of tiles above zero"});
        results.AppendNull();
      } else {
        results.Append(TileOf(standings[i].row - standings[i].partition.begin, standings[i].partition.size(), tiles));
      }
    }
    return results.Finish();
  }

 private:
  // The first tiles take one more row each, until none is left over.
  static int64_t TileOf(int64_t index, int64_t rows, int64_t tiles) {
    const int64_t size = rows / tiles;
    const int64_t larger = rows % tiles;
    return 1 + (index < larger * (size + 1) ? index / (size + 1) : (index - larger) / size);
  }

  size_t place_;
};

// Counts the rows that a value function may take: all of them or, with IGNORE NULLS, those that have a value.
class Candidates {
 public:
  Candidates(const WindowContext& context, size_t place)
      : cursor_(context.rows), place_(place), skips_nulls_(context.call.ignore_nulls) {}

  // Number `nth` among those in `range`, from 1 at its beginning or from -1 at its end; -1 if there is none.
  int64_t Nth(const Range& partition, const Range& range, Int128 nth) {
    Range indexes = range;
    if (skips_nulls_) {
      if (partition != listed_) List(partition);
      indexes = {std::lower_bound(rows_.begin(), rows_.end(), range.begin) - rows_.begin(),
                 std::lower_bound(rows_.begin(), rows_.end(), range.end) - rows_.begin()};
    }
    if (nth == 0 || nth > indexes.size() || -nth > indexes.size()) return -1;
    const auto index = static_cast<int64_t>(nth > 0 ? indexes.begin + nth - 1 : indexes.end + nth);
    return skips_nulls_ ? rows_[static_cast<size_t>(index)] : index;
  }

 private:
  void List(const Range& partition) {
    listed_ = partition;
    rows_.clear();
    for (int64_t row = partition.begin; row < partition.end; ++row) {
      const uint32_t in_page = cursor_.Seek(row);
      if (!cursor_.column(place_).IsNull(in_page)) rows_.push_back(row);
    }
  }

  WindowRows::Cursor cursor_;
  size_t place_;
  bool skips_nulls_;
  Range listed_;
  std::vector<int64_t> rows_;
};

// A function that gives its first argument's value in another row.
class ValueFunction : public WindowFunction {
 protected:
  explicit ValueFunction(const WindowContext& context)
      : arguments_(PlacesOf(context.layout, context.call.call.arguments)),
        candidates_(context, arguments_[0]),
        copier_(context.rows, arguments_[0], context.call.call.result.type) {}

  // The second argument, which is 1 if absent.
  std::optional<int64_t> CountAt(const Batch& page, size_t row) const {
    if (arguments_.size() < 2) return 1;
    const Column& counts = page.columns[arguments_[1]];
    return counts.IsNull(row) ? std::nullopt : std::optional(counts.data<int64_t>()[row]);
  }

  Places arguments_;
  Candidates candidates_;
  RowCopier copier_;
};

// lag and lead.
class Neighbour final : public ValueFunction {
 public:
  Neighbour(const WindowContext& context, int sign) : ValueFunction(context), sign_(sign) {}

  Column Evaluate(const Batch& page, std::span<const Standing> standings, RowErrors& /*errors*/) override {
    for (uint32_t i = 0; i < page.rows; ++i) {
      const std::optional<int64_t> count = CountAt(page, i);
      const int64_t row = count ? RowAt(standings[i], Int128{*count} * sign_) : -1;
      if (row < 0 && count && arguments_.size() == 3) {
        copier_.results().AppendRows(page.columns[arguments_[2]], {&i, 1});
      } else {
        copier_.Copy(row);
      }
    }
    return copier_.results().Finish();
  }

 private:
  int64_t RowAt(const Standing& from, Int128 offset) {
    if (offset == 0) return from.row;
    const Range side = offset < 0 ? Range{from.partition.begin, from.row} : Range{from.row + 1, from.partition.end};
    return candidates_.Nth(from.partition, side, offset);
  }

  int sign_;
};

// first_value, last_value and nth_value.
class NthOfFrame final : public ValueFunction {
 public:
  NthOfFrame(const WindowContext& context, int sign)
      : ValueFunction(context), frames_(context.call, context.order, context.rows), sign_(sign) {}

  Column Evaluate(const Batch& page, std::span<const Standing> standings, RowErrors& /*errors*/) override {
    const std::vector<Range>& frames = frames_.Find(standings);
    for (size_t i = 0; i < page.rows; ++i) {
      const int64_t nth = std::max<int64_t>(CountAt(page, i).value_or(0), 0) * sign_;
      copier_.Copy(candidates_.Nth(standings[i].partition, frames[i], nth));
    }
    return copier_.results().Finish();
  }

 private:
  FrameFinder frames_;
  int sign_;
};

}  // namespace

std::unique_ptr<WindowFunction> MakeWindowFunction(const WindowContext& context) {
  const std::string& name = context.call.call.function;
  if (name == "row_number")
    return MakeRanking(TypeKind::kBigint, [](const Standing& at) { return at.row - at.partition.begin + 1; });
  if (name == "rank")
    return MakeRanking(TypeKind::kBigint, [](const Standing& at) { return at.peers.begin - at.partition.begin + 1; });
  if (name == "dense_rank") {
    return MakeRanking(TypeKind::kBigint, [rank = int64_t{0}](const Standing& at) mutable {
      return rank = at.row == at.partition.begin ? 1 : rank + (at.row == at.peers.begin ? 1 : 0);
    });
  }
  if (name == "percent_rank") {
    return MakeRanking(TypeKind::kDouble, [](const Standing& at) {
      return ShareOf(at.peers.begin - at.partition.begin, at.partition.size() - 1);
    });
  }
  if (name == "cume_dist") {
    return MakeRanking(TypeKind::kDouble, [](const Standing& at) {
      return ShareOf(at.peers.end - at.partition.begin, at.partition.size());
    });
  }
  if (name == "ntile") return std::make_unique<Ntile>(context);
  if (name == "lag" || name == "lead") return std::make_unique<Neighbour>(context, name == "lag" ? -1 : 1);
  if (name.ends_with("_value") && name != "any_value")
    return std::make_unique<NthOfFrame>(context, name == "last_value" ? -1 : 1);
  return MakeWindowAggregate(context);
}

}  // namespace sluice::exec
