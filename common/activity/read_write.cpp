// The ends of a workflow: reading a source, and writing a target.

#include "common/activity/relation.h"

namespace sluice {
namespace {

constexpr double kScanByteCost = 0.25;
constexpr double kWriteByteCost = 0.8;

class ReadActivity : public Activity {
 public:
  explicit ReadActivity(ReadSpec read) : Activity("read", 0), read_(std::move(read)) {
    makes_ = Union(SetOf(read_.fields), {read_.position});
  }

  const ReadSpec& spec() const { return read_; }

  Estimate Estimated(const EstimateInput& input) const override {
    // Converting columns is counted where the scan does it: at the first activity that needs them.
    return {input.rows_out.value_or(read_.source->rows()), read_.source->bytes() * kScanByteCost};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return std::make_shared<ReadActivity>(ReadSpec{read_.source, map(read_.fields), map(read_.position)});
  }
  // Each read stands alone: its bad rows count under its own dataset.
  std::string Signature() const override { return SignatureOf(makes_); }
  std::string Describe(const ColumnTable& /*columns*/) const override { return read_.source->Describe(); }
  Stream Lower(Lowering& plan, std::span<const Stream> /*inputs*/) const override { return plan.Read(read_); }

 private:
  ReadSpec read_;
};

class WriteActivity : public Activity {
 public:
  explicit WriteActivity(WriteSpec write) : Activity("write", 1), write_(std::move(write)) {
    reads_[0] = Union(SetOf(write_.columns), SetOf(IdsOf(write_.order)));
    traits_.writes = true;
    traits_.depends_on_order = !write_.order.empty();
  }

  bool Passes(size_t /*input*/, ColumnId /*column*/) const override { return false; }
  Estimate Estimated(const EstimateInput& input) const override {
    const double rows = input.rows[0];
    const double sorting = write_.sorted ? SortCost(rows) + ExchangeCost(rows, input.columns, reads()) : 0;
    return {rows, sorting + rows * input.columns.RowBytes(write_.columns) * kWriteByteCost};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return std::make_shared<WriteActivity>(
        WriteSpec{write_.target, map(write_.columns), map(write_.order), write_.sorted});
  }
  std::string Signature() const override {
    return SignatureOf(write_.columns) + SignatureOf(write_.order) + write_.target->Describe();
  }
  std::string Describe(const ColumnTable& columns) const override {
    return write_.target->Describe() + (write_.sorted ? " sorted by " + columns.Names(write_.order) : "");
  }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    plan.Write(inputs[0], write_);
    return inputs[0];
  }

 private:
  WriteSpec write_;
};

}  // namespace

Relation AddRead(Draft& draft, std::shared_ptr<const Source> source) {
  Relation relation{.promise = Promise::kSourceOrder};
  for (const Field& field : source->schema()) relation.columns.push_back(draft.NewColumn(field.name, field.type));
  const ColumnId position = draft.NewColumn("source order", TypeKind::kBigint).id;
  relation.order = {{.column = position}};
  relation.node =
      draft.Add(std::make_shared<ReadActivity>(ReadSpec{std::move(source), IdsOf(relation.columns), position}));
  return relation;
}

const ReadSpec* AsRead(const Activity& activity) {
  const auto* read = dynamic_cast<const ReadActivity*>(&activity);
  return read == nullptr ? nullptr : &read->spec();
}

Schema SchemaOf(const Relation& input) {
  Schema schema;
  for (const ColumnRef& column : input.columns) schema.push_back({column.name, column.type});
  return schema;
}

NodeId AddWrite(Draft& draft, const Relation& input, std::shared_ptr<const Target> target) {
  const bool ordered = target->keeps_order() && input.promise != Promise::kNone;
  WriteSpec write{std::move(target), IdsOf(input.columns), ordered ? input.order : Order{},
                  ordered && input.promise == Promise::kSorted};
  return draft.Add(std::make_shared<WriteActivity>(std::move(write)), input.node);
}

}  // namespace sluice
