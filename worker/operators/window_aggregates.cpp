// Aggregates over frames. Counts, sums, variances, min and max take constant time a row, however wide the frame.
#include <algorithm>
#include <deque>

#include "worker/operators/accumulator.h"
#include "worker/operators/fold_states.h"
#include "worker/operators/window_functions.h"

namespace sluice::exec {
namespace {

// Reads the argument of an aggregate that skips NULLs.
class ArgumentCursor {
 public:
  explicit ArgumentCursor(const WindowContext& context) : cursor_(context.rows) {
    const AggregateCall& call = context.call.call;
    if (!call.arguments.empty()) argument_ = IndexOf(context.layout, call.arguments[0]);
    if (call.filter != 0) filter_ = IndexOf(context.layout, call.filter);
  }

  // Returns whether the row counts.
  bool Seek(int64_t row) {
    row_ = cursor_.Seek(row);
    if (filter_ && (cursor_.column(*filter_).IsNull(row_) || cursor_.column(*filter_).data<uint8_t>()[row_] == 0))
      return false;
    return !argument_ || !column().IsNull(row_);
  }
  const Column& column() const { return cursor_.column(*argument_); }
  uint32_t row() const { return row_; }

 private:
  WindowRows::Cursor cursor_;
  std::optional<size_t> argument_;
  std::optional<size_t> filter_;
  uint32_t row_ = 0;
};

// Whether a sliding state for one frame is of no use for the next.
bool MustRestart(const Range& held, const Range& frame) {
  return frame.begin < held.begin || frame.end < held.end || frame.begin >= held.end;
}

// A queue of two stacks. Rows join one state at the back. When a row must leave and the front is empty, the rows are
// read again backward, and the front gets the state of every suffix.
template <typename State, typename T>
class SlidingFold final : public WindowFunction {
 public:
  SlidingFold(const WindowContext& context, const FoldGoal& goal)
      : goal_(goal),
        type_(context.call.call.result.type),
        frames_(context.call, context.order, context.rows),
        cursor_(context) {}

  Column Evaluate(const Batch& /*page*/, std::span<const Standing> standings, RowErrors& errors) override {
    ColumnBuilder results(type_);
    for (const Range& frame : frames_.Find(standings)) {
      Slide(frame);
      State state = back_;
      if (!front_.empty()) state.Merge(front_.back());
      AppendResult(state, goal_, results, errors);
    }
    return results.Finish();
  }

 private:
  void Slide(const Range& frame) {
    if (MustRestart(held_, frame)) {
      held_ = {frame.begin, frame.begin};
      front_.clear();
      back_ = {};
    }
    for (; held_.begin < frame.begin; ++held_.begin) {
      if (front_.empty()) Flip();
      front_.pop_back();
    }
    for (; held_.end < frame.end; ++held_.end) AddRow(back_, held_.end);
  }

  void Flip() {
    State suffix;
    for (int64_t row = held_.end; row-- > held_.begin;) {
      AddRow(suffix, row);
      front_.push_back(suffix);
    }
    back_ = {};
  }

  void AddRow(State& state, int64_t row) {
    if (!cursor_.Seek(row)) return;
    if constexpr (std::is_same_v<State, Count>) {
      ++state.count;
    } else {
      state.Add(cursor_.column().data<T>()[cursor_.row()]);
    }
  }

  FoldGoal goal_;
  Type type_;
  FrameFinder frames_;
  ArgumentCursor cursor_;
  Range held_;
  std::vector<State> front_;
  State back_;
};

// Keeps the rows that no later row beats, so that the first of them is the frame's best.
class SlidingExtreme final : public WindowFunction {
 public:
  SlidingExtreme(const WindowContext& context, bool maximum)
      : sign_(maximum ? -1 : 1),
        rows_leave_(context.call.from.kind != FrameBound::Kind::kUnboundedPreceding),
        frames_(context.call, context.order, context.rows),
        newcomer_(context),
        rival_(context),
        copier_(context.rows, IndexOf(context.layout, context.call.call.arguments[0]), context.call.call.result.type) {}

  Column Evaluate(const Batch& /*page*/, std::span<const Standing> standings, RowErrors& /*errors*/) override {
    for (const Range& frame : frames_.Find(standings)) {
      if (MustRestart(held_, frame)) {
        unbeaten_.clear();
        held_.end = frame.begin;
      }
      while (!unbeaten_.empty() && unbeaten_.front() < frame.begin) unbeaten_.pop_front();
      for (int64_t row = held_.end; row < frame.end; ++row) Admit(row);
      held_ = frame;
      copier_.Copy(unbeaten_.empty() ? -1 : unbeaten_.front());
    }
    return copier_.results().Finish();
  }

 private:
  void Admit(int64_t row) {
    if (!newcomer_.Seek(row)) return;
    for (; !unbeaten_.empty(); unbeaten_.pop_back()) {
      rival_.Seek(unbeaten_.back());
      if (sign_ * CompareValues(newcomer_.column(), newcomer_.row(), rival_.column(), rival_.row()) >= 0) break;
    }
    if (rows_leave_ || unbeaten_.empty()) unbeaten_.push_back(row);
  }

  int sign_;
  bool rows_leave_;
  FrameFinder frames_;
  ArgumentCursor newcomer_;
  ArgumentCursor rival_;
  RowCopier copier_;
  Range held_;
  std::deque<int64_t> unbeaten_;
};

// Any other aggregate: each different frame is a group, and is given all its rows.
class FrameByFrame final : public WindowFunction {
 public:
  explicit FrameByFrame(const WindowContext& context)
      : context_(context),
        inputs_(PlacesOf(context.layout, AccumulatorInputs(context.call.call))),
        frames_(context.call, context.order, context.rows),
        cursor_(context.rows) {}

  Column Evaluate(const Batch& /*page*/, std::span<const Standing> standings, RowErrors& errors) override {
    // The last frame of one page is often the first of the next, and must not be computed again.
    std::vector<Range> distinct;
    std::vector<uint32_t> groups;
    const std::vector<Range>& frames = frames_.Find(standings);
    for (const Range& frame : frames) {
      if (frame != (distinct.empty() ? last_frame_ : distinct.back())) distinct.push_back(frame);
      groups.push_back(static_cast<uint32_t>(distinct.size()));
    }
    ColumnBuilder results(context_.call.call.result.type);
    last_result_.size == 0 ? results.AppendNull() : results.AppendAll(last_result_);
    std::vector<std::string> reasons(distinct.size() + 1);
    reasons[0] = last_reason_;
    if (!distinct.empty()) results.AppendAll(Compute(distinct, std::span(reasons).subspan(1)));
    for (uint32_t row = 0; row < groups.size(); ++row) {
      if (!reasons[groups[row]].empty()) errors.push_back({row, reasons[groups[row]]});
    }
    const Column values = results.Finish();
    last_frame_ = frames.back();
    last_result_ = values.Slice(groups.back(), 1);
    last_reason_ = reasons[groups.back()];
    return values.Take(groups);
  }

 private:
  Column Compute(std::span<const Range> frames, std::span<std::string> reasons) {
    const AccumulatorPtr accumulator =
        MakeAccumulator(context_.call.call, Phase::kComplete, TypesAt(context_.layout, inputs_), context_.workspace);
    accumulator->Resize(frames.size());
    std::vector<uint32_t> rows;
    std::vector<uint32_t> groups;
    const auto flush = [&] {
      context_.workspace.Tick();
      if (!rows.empty()) accumulator->Add(Project(cursor_.page(), inputs_).Take(rows), groups);
      rows.clear();
      groups.clear();
    };
    for (uint32_t group = 0; group < frames.size(); ++group) {
      for (int64_t row = frames[group].begin; row < frames[group].end; ++row) {
        if (!cursor_.holds(row) || rows.size() == kBatchRows) flush();
        rows.push_back(cursor_.Seek(row));
        groups.push_back(group);
      }
    }
    flush();
    std::vector<Column> output;
    RowErrors errors;
    accumulator->Emit(0, frames.size(), output, errors);
    for (RowError& error : errors) reasons[error.row] = std::move(error.reason);
    return output[0];
  }

  WindowContext context_;
  Places inputs_;
  FrameFinder frames_;
  WindowRows::Cursor cursor_;
  Range last_frame_{-1, -1};
  Column last_result_;
  std::string last_reason_;
};

}  // namespace

std::unique_ptr<WindowFunction> MakeWindowAggregate(const WindowContext& context) {
  const AggregateCall& call = context.call.call;
  if (const std::optional<bool> maximum = SeeksMaximum(call))
    return std::make_unique<SlidingExtreme>(context, *maximum);
  FoldGoal goal;
  if (call.distinct || !goal.Choose(call)) return std::make_unique<FrameByFrame>(context);
  const Type argument =
      call.arguments.empty() ? Type() : context.layout[IndexOf(context.layout, call.arguments[0])].type;
  goal.scale = argument.scale();
  return VisitFold(goal, argument.storage(),
                   [&]<typename State, typename T>(State, T) -> std::unique_ptr<WindowFunction> {
                     return std::make_unique<SlidingFold<State, T>>(context, goal);
                   });
}

}  // namespace sluice::exec
