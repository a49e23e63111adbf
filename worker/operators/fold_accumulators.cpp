// The accumulators whose state has a fixed size.
#include <algorithm>
#include <limits>

#include "common/plan/partial_layout.h"
#include "worker/operators/accumulator.h"
#include "worker/operators/fold_states.h"

namespace sluice::exec {
namespace {

template <typename Visit>
void ForEachValue(const uint8_t* valid, size_t rows, Visit visit) {
  if (valid == nullptr) {
    for (size_t row = 0; row < rows; ++row) visit(row);
    return;
  }
  for (size_t row = 0; row < rows; ++row) {
    if (valid[row] != 0) visit(row);
  }
}

// Copies a member of 8 or 16 bytes between arrays of different strides.
void CopyMember(char* to, size_t to_stride, const char* from, size_t from_stride, size_t width, size_t count) {
  for (size_t word = 0; word < width; word += sizeof(uint64_t)) {
    for (size_t i = 0; i < count; ++i)
      std::memcpy(to + i * to_stride + word, from + i * from_stride + word, sizeof(uint64_t));
  }
}

void StatesToColumns(const void* states, size_t stride, size_t count, std::span<const Type> types,
                     std::vector<Column>& output) {
  const char* member = static_cast<const char*>(states);
  for (const Type& type : types) {
    CopyMember(output.emplace_back(Column::Allocate(type, count)).values.data(), type.width(), member, stride,
               type.width(), count);
    member += type.width();
  }
}

Buffer ColumnsToStates(const Batch& batch, size_t stride) {
  Buffer states(batch.rows * stride);
  char* member = states.data();
  for (const Column& column : batch.columns) {
    CopyMember(member, stride, column.values.data(), column.type.width(), column.type.width(), batch.rows);
    member += column.type.width();
  }
  return states;
}

struct FoldSpec {
  FoldGoal goal;
  Phase phase;
  Type result;
  std::vector<Type> partial_types;
};

template <typename State>
class Fold final : public Accumulator {
 public:
  using AddValues = void (*)(State* states, const Batch& inputs, Rows groups);

  Fold(FoldSpec spec, AddValues add_values) : spec_(std::move(spec)), add_values_(add_values) {}

  void Resize(size_t groups) override { states_.resize(groups); }

  void Add(const Batch& inputs, Rows groups) override {
    if (spec_.phase != Phase::kFinal) return add_values_(states_.data(), inputs, groups);
    const Buffer partials = ColumnsToStates(inputs, sizeof(State));
    for (size_t row = 0; row < groups.size(); ++row) states_[groups[row]].Merge(partials.data<State>()[row]);
  }

  void Emit(size_t first, size_t count, std::vector<Column>& output, RowErrors& errors) override {
    if (spec_.phase == Phase::kPartial)
      return StatesToColumns(&states_[first], sizeof(State), count, spec_.partial_types, output);
    ColumnBuilder results(spec_.result);
    results.Reserve(count);
    for (const State& state : std::span(states_).subspan(first, count))
      AppendResult(state, spec_.goal, results, errors);
    output.push_back(results.Finish());
  }

  size_t bytes() const override { return states_.capacity() * sizeof(State); }

 private:
  FoldSpec spec_;
  AddValues add_values_;
  std::vector<State> states_;
};

template <typename State, typename T>
void AddValues(State* states, const Batch& inputs, Rows groups) {
  const uint8_t* valid = inputs.columns.empty() ? nullptr : inputs.columns[0].valid();
  if constexpr (std::is_same_v<State, Count>) {
    ForEachValue(valid, groups.size(), [=](size_t row) { ++states[groups[row]].count; });
  } else {
    const T* values = inputs.columns[0].data<T>();
    ForEachValue(valid, groups.size(), [=](size_t row) { states[groups[row]].Add(values[row]); });
  }
}

// A storage of the values that would have given these partial states.
Storage StorageBehind(const std::vector<Type>& partial_types) {
  if (partial_types.size() == kRealSumColumns) return Storage::kDouble;
  return partial_types.size() == 3 ? Storage::kInt128 : Storage::kInt64;
}

// Keeps the least of the values, or of their complements.
template <typename T>
class Extreme final : public Accumulator {
 public:
  Extreme(Type type, bool maximum) : type_(std::move(type)), flip_(maximum ? static_cast<T>(-1) : 0) {}

  void Resize(size_t groups) override { states_.resize(groups); }

  void Add(const Batch& inputs, Rows groups) override {
    const T* values = inputs.columns[0].data<T>();
    ForEachValue(inputs.columns[0].valid(), groups.size(), [=, states = states_.data(), flip = flip_](size_t row) {
      State& state = states[groups[row]];
      state = {std::min<T>(state.least, values[row] ^ flip), true};
    });
  }

  void Emit(size_t first, size_t count, std::vector<Column>& output, RowErrors& /*errors*/) override {
    Column& results = output.emplace_back(Column::Allocate(type_, count));
    for (size_t i = 0; i < count; ++i) {
      const State& state = states_[first + i];
      results.data<T>()[i] = state.seen ? state.least ^ flip_ : 0;
      if (!state.seen) results.SetNull(i);
    }
  }

  size_t bytes() const override { return states_.capacity() * sizeof(State); }

 private:
  struct State {
    T least = std::numeric_limits<T>::max();
    bool seen = false;
  };

  Type type_;
  T flip_;
  std::vector<State> states_;
};

}  // namespace

AccumulatorPtr MakeFold(const AggregateCall& call, Phase phase, const std::vector<Type>& inputs) {
  FoldSpec spec{.phase = phase, .result = call.result.type};
  if (!spec.goal.Choose(call)) return nullptr;
  const Type argument = inputs.empty() ? Type() : inputs[0];
  spec.goal.scale = argument.scale();
  if (phase == Phase::kPartial) {
    spec.partial_types =
        *PartialLayout(call, {{.id = call.arguments.empty() ? 0 : call.arguments[0], .type = argument}});
  }
  const Storage storage = phase == Phase::kFinal ? StorageBehind(inputs) : argument.storage();
  return VisitFold(spec.goal, storage, [&]<typename State, typename T>(State, T) -> AccumulatorPtr {
    return std::make_unique<Fold<State>>(spec, AddValues<State, T>);
  });
}

AccumulatorPtr MakeExtreme(const Type& type, bool maximum) {
  switch (type.storage()) {
    case Storage::kByte:
      return std::make_unique<Extreme<uint8_t>>(type, maximum);
    case Storage::kInt32:
      return std::make_unique<Extreme<int32_t>>(type, maximum);
    case Storage::kInt64:
      return std::make_unique<Extreme<int64_t>>(type, maximum);
    default:
      return nullptr;
  }
}

}  // namespace sluice::exec
