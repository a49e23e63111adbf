// The nodes that compute an argument only for the rows that need it, or keep its errors from spreading.
#include "common/expr/columns.h"
#include "common/expr/node.h"

namespace sluice::expr {
namespace {

// AND and OR. `decisive` is the value that settles a row: false for AND, true for OR.
class LogicNode : public Node {
 public:
  LogicNode(uint8_t decisive, Nodes operands) : decisive_(decisive), operands_(std::move(operands)) {}

  Column Evaluate(const Frame& frame, RowErrors& errors) override {
    const Buffer states = Buffer::Filled(frame.rows, 0);
    auto* state = states.data<uint8_t>();
    for (const NodePtr& operand : operands_) {
      if (operand->is_trivial || operand == operands_.front()) {
        const Buffer news = StatesOf(operand->Evaluate(frame, errors));
        const uint8_t* __restrict added = news.data<uint8_t>();
        for (size_t row = 0, rows = frame.rows; row < rows; ++row) state[row] |= added[row];
      } else if (FindOpenRows(state, frame.rows)) {
        const Buffer news = StatesOf(operand->EvaluateOn(frame, open_, errors));
        const uint8_t* added = news.data<uint8_t>();
        for (const uint32_t row : open_) state[row] |= *added++;
      }
    }
    return ResultOf(state, frame.rows);
  }

 private:
  static constexpr uint8_t kSettled = 1;
  static constexpr uint8_t kSawNull = 2;

  Buffer StatesOf(const Column& operand) const {
    Buffer states(operand.size);
    uint8_t* __restrict state = states.data<uint8_t>();
    const uint8_t* values = operand.data<uint8_t>();
    const uint8_t decisive = decisive_;
    const size_t rows = operand.size;
    for (size_t row = 0; row < rows; ++row) state[row] = values[row] == decisive ? kSettled : 0;
    if (const uint8_t* valid = operand.valid()) {
      for (size_t row = 0; row < rows; ++row) state[row] = valid[row] != 0 ? state[row] : kSawNull;
    }
    return states;
  }

  bool FindOpenRows(const uint8_t* state, size_t rows) {
    open_.resize(rows);
    uint32_t* open = open_.data();
    size_t count = 0;
    for (uint32_t row = 0; row < rows; ++row) {
      open[count] = row;
      count += (state[row] & kSettled) ^ 1;
    }
    open_.resize(count);
    return count > 0;
  }

  Column ResultOf(const uint8_t* state, size_t rows) const {
    Column result = Column::Allocate(TypeKind::kBool, rows);
    const Buffer validity(rows);
    uint8_t* __restrict values = result.data<uint8_t>();
    uint8_t* __restrict valid = validity.data<uint8_t>();
    const uint8_t flip = decisive_ ^ 1;
    uint8_t all_valid = 1;
    for (size_t row = 0; row < rows; ++row) {
      values[row] = (state[row] & kSettled) ^ flip;
      valid[row] = state[row] != kSawNull;
      all_valid &= valid[row];
    }
    if (all_valid == 0) result.validity = validity;
    return result;
  }

  uint8_t decisive_;
  Nodes operands_;
  std::vector<uint32_t> open_;
};

// Pairs of condition and result, then the ELSE.
class CaseNode : public Node {
 public:
  CaseNode(Type type, Nodes parts) : type_(std::move(type)), parts_(std::move(parts)) {}

  Column Evaluate(const Frame& frame, RowErrors& errors) override {
    std::vector<uint32_t> open = AllRows(frame.rows);
    std::vector<Piece> pieces;
    const auto add = [&](Node& result, std::vector<uint32_t> rows) {
      if (!rows.empty()) pieces.push_back({result.EvaluateOn(frame, rows, errors), std::move(rows)});
    };
    for (size_t i = 0; i + 1 < parts_.size() && !open.empty(); i += 2) {
      std::vector<uint32_t> matched;
      parts_[i]->Partition(frame, open, matched, errors);
      add(*parts_[i + 1], std::move(matched));
    }
    add(*parts_.back(), std::move(open));
    return Assemble(type_, frame.rows, pieces);
  }

 private:
  Type type_;
  Nodes parts_;
};

class CoalesceNode : public Node {
 public:
  CoalesceNode(Type type, Nodes choices) : type_(std::move(type)), choices_(std::move(choices)) {}

  Column Evaluate(const Frame& frame, RowErrors& errors) override {
    Column first = choices_[0]->Evaluate(frame, errors);
    if (!first.validity) return first;
    // A later piece overwrites the NULLs of those before it.
    std::vector<Piece> pieces;
    pieces.push_back({std::move(first), AllRows(frame.rows)});
    for (size_t i = 1; i < choices_.size(); ++i) {
      std::vector<uint32_t> open = NullRowsOf(pieces.back());
      if (open.empty()) break;
      pieces.push_back({choices_[i]->EvaluateOn(frame, open, errors), std::move(open)});
    }
    Column result = Assemble(type_, frame.rows, pieces);
    if (!pieces.back().values.validity) result.validity = {};
    return result;
  }

 private:
  static std::vector<uint32_t> NullRowsOf(const Piece& piece) {
    const uint8_t* valid = piece.values.valid();
    if (valid == nullptr) return {};
    std::vector<uint32_t> rows(piece.rows.size());
    size_t count = 0;
    for (const uint32_t row : piece.rows) {
      rows[count] = row;
      count += *valid++ ^ 1;
    }
    rows.resize(count);
    return rows;
  }

  Type type_;
  Nodes choices_;
};

class TryNode : public Node {
 public:
  explicit TryNode(NodePtr value) : value_(std::move(value)) {}

  Column Evaluate(const Frame& frame, RowErrors& /*errors*/) override {
    RowErrors caught;
    Column result = value_->Evaluate(frame, caught);
    NullOut(result, caught);
    return result;
  }

 private:
  NodePtr value_;
};

}  // namespace

NodePtr MakeConditionalNode(const Expr& call, Nodes arguments) {
  if (call.name == "case") return std::make_unique<CaseNode>(call.type, std::move(arguments));
  if (call.name == "coalesce") return std::make_unique<CoalesceNode>(call.type, std::move(arguments));
  if (call.name == "try") return std::make_unique<TryNode>(std::move(arguments[0]));
  return std::make_unique<LogicNode>(call.name == "or", std::move(arguments));
}

}  // namespace sluice::expr
