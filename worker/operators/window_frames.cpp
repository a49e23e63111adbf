#include "worker/operators/window_frames.h"

#include <algorithm>
#include <bit>

#include "common/expr/functions/moments.h"

namespace sluice::exec {
namespace {

using Kind = FrameBound::Kind;

constexpr auto kHighest = static_cast<Int128>(~UInt128{0} >> 1);

// A key as an integer that compares as the key does. A date counts as its midnight.
Int128 CoordinateOf(const Column& keys, size_t row) {
  return VisitStorage(keys.type.storage(), [&]<typename T>(T) -> Int128 {
    if constexpr (std::is_floating_point_v<T>) {
      return OrderedBits(keys.data<T>()[row]);
    } else if constexpr (std::is_class_v<T>) {
      return 0;
    } else {
      return Int128{keys.data<T>()[row]} * (keys.type.is(TypeKind::kDate) ? kMicrosecondsPerDay : 1);
    }
  });
}

// The coordinate at a distance above a key or, if `sign` is -1, below it.
Int128 CoordinateNear(const Column& keys, size_t row, const Value& distance, int sign) {
  if (keys.type.is(TypeKind::kDouble)) return OrderedBits(keys.data<double>()[row] + sign * distance.real);
  if (keys.type.is(TypeKind::kFloat))
    return OrderedBits(static_cast<float>(keys.data<float>()[row] + sign * distance.real));
  Int128 coordinate = CoordinateOf(keys, row);
  Int128 length = distance.integer;
  if (distance.type.is(TypeKind::kInterval)) {
    const auto interval = std::bit_cast<Interval>(distance.integer);
    if (interval.months != 0)
      coordinate = expr::AddInterval(expr::CheckedTimestamp(coordinate), {.months = sign * interval.months});
    length = TotalMicroseconds({0, interval.days, interval.microseconds});
  }
  return __builtin_add_overflow(coordinate, sign * length, &coordinate) ? sign * kHighest : coordinate;
}

}  // namespace

FrameFinder::FrameFinder(const WindowCall& call, const Ordering& order, const WindowRows& rows)
    : by_rows_(call.by_rows),
      order_(order),
      current_(rows),
      begin_{call.from, false, WindowRows::Cursor(rows)},
      end_{call.to, true, WindowRows::Cursor(rows)} {}

const std::vector<Range>& FrameFinder::Find(std::span<const Standing> standings) {
  frames_.clear();
  for (const Standing& standing : standings) {
    const int64_t begin = Locate(begin_, standing);
    frames_.push_back({begin, std::max(begin, Locate(end_, standing))});
  }
  return frames_;
}

int64_t FrameFinder::Locate(Edge& edge, const Standing& standing) {
  const Range& partition = standing.partition;
  const Kind kind = edge.bound.kind;
  if (kind == Kind::kUnboundedPreceding) return partition.begin;
  if (kind == Kind::kUnboundedFollowing) return partition.end;
  if (by_rows_) {
    const Int128 distance = kind == Kind::kCurrent ? 0 : edge.bound.distance.integer;
    const Int128 row = standing.row + (kind == Kind::kPreceding ? -distance : distance) + (edge.is_end ? 1 : 0);
    return static_cast<int64_t>(std::clamp<Int128>(row, partition.begin, partition.end));
  }
  if (kind != Kind::kCurrent) {
    const uint32_t row = current_.Seek(standing.row);
    if (!current_.column(order_.places[0]).IsNull(row)) return LocateByValue(edge, standing);
  }
  return edge.is_end ? standing.peers.end : standing.peers.begin;
}

int64_t FrameFinder::LocateByValue(Edge& edge, const Standing& standing) {
  const size_t place = order_.places[0];
  const Direction direction = order_.directions[0];
  const int sign = (edge.bound.kind == Kind::kPreceding) == direction.descending ? 1 : -1;
  const Int128 limit = CoordinateNear(current_.column(place), current_.Seek(standing.row), edge.bound.distance, sign);
  const auto lies_before_edge = [&](int64_t candidate) {
    const uint32_t row = edge.cursor.Seek(candidate);
    const Column& keys = edge.cursor.column(place);
    if (keys.IsNull(row)) return direction.nulls_first;
    const Int128 coordinate = CoordinateOf(keys, row);
    return coordinate == limit ? edge.is_end : (coordinate < limit) != direction.descending;
  };
  edge.row = std::max(edge.row, standing.partition.begin);
  while (edge.row < standing.partition.end && lies_before_edge(edge.row)) ++edge.row;
  // Adding months can take a later time to an earlier one, at the end of a month.
  while (edge.row > standing.partition.begin && !lies_before_edge(edge.row - 1)) --edge.row;
  return edge.row;
}

}  // namespace sluice::exec
