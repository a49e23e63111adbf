// Lists and structs. Positions count from 1, and negative ones from the end.
#include <algorithm>

#include "common/base/strings.h"
#include "common/data/compare.h"
#include "common/expr/binder.h"
#include "common/expr/coercion.h"
#include "common/expr/columns.h"
#include "common/expr/functions/moments.h"
#include "common/expr/kernel.h"

namespace sluice::expr {
namespace {

using enum TypeKind;
using Places = std::vector<uint32_t>;

Places PlacesOf(ListView list) {
  Places places = AllRows(list.size);
  for (uint32_t& place : places) place += list.offset;
  return places;
}

void AppendList(ColumnBuilder& out, const Column& elements, Rows places) {
  out.child(0).AppendRows(elements, places);
  out.CloseNested();
}

Column MakeList(Call& call) {
  ColumnBuilder out(call.type());
  for (uint32_t row = 0; row < call.rows(); ++row) {
    for (const Column& element : call.arguments()) Cell{element, row}.AppendTo(out.child(0));
    out.CloseNested();
  }
  return out.Finish();
}

// A NULL list counts as empty, unless the function is strict.
Column Concatenate(Call& call) {
  const auto join = [&call](ColumnBuilder& out, Cell first) {
    for (size_t i = 0; i < call.arguments().size(); ++i) {
      const ListView list = per_row::Reader<ListView>(call, i)[first.row];
      out.child(0).AppendRows(list.elements, PlacesOf(list));
    }
    out.CloseNested();
  };
  return per_row::Loop<void, false>(call, join, per_row::Reader<Cell>(call, 0));
}

int64_t Length(ListView list) { return list.size; }

Column Element(Call& call) {
  const per_row::Reader<ListView> lists(call, 0);
  if (lists.column.children[0].size == 0) return Column::Nulls(call.type(), call.rows());
  Places places(call.rows());
  for (size_t row = 0; row < call.rows(); ++row) {
    const ListView list = lists[row];
    const int64_t position = call[1].IsNull(row) ? 0 : call[1].data<int64_t>()[row];
    const int64_t index = position < 0 ? position + list.size : position - 1;
    if (index >= 0 && index < list.size) {
      places[row] = list.offset + index;
    } else {
      call.SetNull(row);
    }
  }
  return lists.column.children[0].Take(places);
}

void Slice(ColumnBuilder& out, ListView list, int64_t first, int64_t last) {
  const int64_t size = list.size;
  const int64_t begin = std::clamp<int64_t>(first < 0 ? size + first : first - 1, 0, size);
  const int64_t end = std::clamp<int64_t>(last < 0 ? size + last + 1 : last, begin, size);
  AppendList(out, list.elements, Rows(PlacesOf(list)).subspan(begin, end - begin));
}

std::optional<int32_t> Position(ListView list, Cell sought) {
  for (uint32_t i = 0; i < list.size; ++i) {
    if (SameValue(list.elements, list.offset + i, sought.column, sought.row)) return static_cast<int32_t>(i + 1);
  }
  return std::nullopt;
}

bool Contains(ListView list, Cell sought) { return Position(list, sought).has_value(); }

// Without NULLs; equal values keep their order.
Places SortedPlaces(ListView list, bool descending = false) {
  Places places = PlacesOf(list);
  std::erase_if(places, [&](uint32_t place) { return list.elements.IsNull(place); });
  std::ranges::sort(places, [&](uint32_t left, uint32_t right) {
    const int order = CompareValues(list.elements, left, list.elements, right);
    return order == 0 ? left < right : (order < 0) != descending;
  });
  return places;
}

struct SortDirection {
  explicit SortDirection(std::string_view word) : descending(EqualsIgnoreCase(word, "desc")) {
    if (!descending && !EqualsIgnoreCase(word, "asc")) Throw(ErrorKind::kUsage, "the order must be 'asc' or 'desc'");
  }
  bool descending;
};

void Sort(ColumnBuilder& out, ListView list, const SortDirection& direction) {
  const Places places = SortedPlaces(list, direction.descending);
  out.child(0).AppendRows(list.elements, places);
  for (size_t i = places.size(); i < list.size; ++i) out.child(0).AppendNull();
  out.CloseNested();
}

void Reverse(ColumnBuilder& out, ListView list) {
  Places places = PlacesOf(list);
  std::ranges::reverse(places);
  AppendList(out, list.elements, places);
}

void Distinct(ColumnBuilder& out, ListView list) {
  Places places = SortedPlaces(list);
  const auto same = [&](uint32_t left, uint32_t right) { return SameValue(list.elements, left, list.elements, right); };
  places.erase(std::unique(places.begin(), places.end(), same), places.end());
  std::ranges::sort(places);
  AppendList(out, list.elements, places);
}

// The elements of `list` that `other` has, or that it lacks. NULLs are in neither.
template <bool kShared>
void Matching(ColumnBuilder& out, ListView list, ListView other) {
  const Places sorted = SortedPlaces(other);
  Places places = PlacesOf(list);
  std::erase_if(places, [&](uint32_t place) {
    const auto order = [&](uint32_t candidate) {
      return CompareValues(other.elements, candidate, list.elements, place);
    };
    const auto found = std::ranges::partition_point(sorted, [&](uint32_t candidate) { return order(candidate) < 0; });
    return list.elements.IsNull(place) || (found != sorted.end() && order(*found) == 0) != kShared;
  });
  AppendList(out, list.elements, places);
}

void Flatten(ColumnBuilder& out, ListView lists) {
  for (const uint32_t place : PlacesOf(lists)) {
    if (lists.elements.IsNull(place)) continue;
    const ListEntry entry = lists.elements.data<ListEntry>()[place];
    out.child(0).AppendAll(lists.elements.children[0].Slice(entry.offset, entry.size));
  }
  out.CloseNested();
}

template <typename Total>
std::optional<Total> Sum(ListView list) {
  std::optional<Total> total;
  for (const uint32_t place : PlacesOf(list)) {
    if (list.elements.IsNull(place)) continue;
    Total sum = total.value_or(0);
    if constexpr (std::is_same_v<Total, double>) {
      sum += list.elements.data<double>()[place];
    } else if (__builtin_add_overflow(sum, ExactReader(list.elements)[place], &sum)) {
      FailOverflow(list.elements.type);
    }
    total = sum;
  }
  return total;
}

Column SumOfNumbers(Call& call) {
  return (call.type().is(kDouble) ? kPerRow<Sum<double>> : kPerRow<Sum<Int128>>).run(call);
}

std::optional<std::string> JoinTexts(ListView list, std::string_view separator) {
  std::optional<std::string> joined;
  for (const uint32_t place : PlacesOf(list)) {
    if (list.elements.IsNull(place)) continue;
    (joined ? joined->append(separator) : joined.emplace()).append(list.elements.data<Text>()[place].view());
  }
  return list.size == 0 ? std::string() : joined;
}

template <bool kInclusive>
void Numbers(ColumnBuilder& out, int64_t start, int64_t stop, int64_t step) {
  const Int128 span = (Int128{stop} - start) * (step < 0 ? -1 : 1) - !kInclusive;
  const Int128 count = step == 0 || span < 0 ? 0 : span / static_cast<Int128>(Magnitude(step)) + 1;
  CheckListSize(count);
  for (Int128 i = 0; i < count; ++i) out.child(0).Append(static_cast<int64_t>(start + i * step));
  out.CloseNested();
}

template <bool kInclusive>
void Moments(ColumnBuilder& out, int64_t moment, int64_t stop, Interval step) {
  const bool forward = step.months > 0 || step.days > 0 || step.microseconds > 0;
  if (forward == (step.months < 0 || step.days < 0 || step.microseconds < 0)) {
    FailRow("the step of a series must go either forward or backward");
  }
  for (int64_t count = 1; moment == stop ? kInclusive : (moment < stop) == forward;
       moment = AddInterval(moment, step)) {
    CheckListSize(count++);
    out.child(0).Append(moment);
  }
  out.CloseNested();
}

Column MakeStruct(Call& call) {
  return {.type = call.type(), .size = call.rows(), .children{call.arguments().begin(), call.arguments().end()}};
}

Column FieldOfStruct(Call& call) {
  return call[0].children[*FindName(NamesOf(call[0].type.fields()), call.expr().arguments[1]->literal.text)];
}

void ListOfElements(Expr& call) {
  Unify(call.arguments, "make a list of");
  call.type = Type::List(call.arguments.empty() ? Type() : WithoutOrigin(call.arguments[0]->type));
}

void ElementType(Expr& call) { call.type = call.arguments[0]->type.element(); }

void Flattened(Expr& call) {
  ElementType(call);
  if (!call.type.is(kList)) Throw(ErrorKind::kUsage, "flatten needs a list of lists");
}

void SumType(Expr& call) {
  const Type element = call.arguments[0]->type.element();
  if (!element.is_numeric()) Throw(ErrorKind::kUsage, "{} needs a list of numbers", call.name);
  call.type = IsExact(element) ? Type::Decimal(kMaxDecimalDigits, element.scale()) : kDouble;
  if (element.is(kFloat)) call.arguments[0] = MakeCast(call.arguments[0], Type::List(kDouble));
}

void Aggregated(Expr& call) {
  const std::string name = AsciiLower(ConstantArgument(call, 1, "function").text);
  call.arguments.erase(call.arguments.begin() + 1);
  call = *MakeCall("list_" + name, call.arguments);
}

void WithLambda(Expr& call) {
  if (call.arguments[1]->column < kFirstLambdaColumn) Throw(ErrorKind::kUsage, "{} needs a lambda", call.name);
  if (call.name == "list_filter") call.arguments[2] = AsCondition(call.arguments[2]);
  call.type = call.name == "list_filter" ? call.arguments[0]->type : Type::List(call.arguments[2]->type);
}

void NumberedFields(Expr& call) {
  Schema fields;
  for (const ExprPtr& value : call.arguments) fields.push_back({Format("v{}", fields.size() + 1), value->type});
  call.type = Type::Struct(std::move(fields));
}

// The names move into the type.
void NamedFields(Expr& call) {
  if (call.arguments.size() % 2 != 0) Throw(ErrorKind::kUsage, "{} takes pairs of a name and a value", call.name);
  Schema fields;
  std::vector<ExprPtr> values;
  for (size_t i = 0; i < call.arguments.size(); i += 2) {
    const std::string& name = ConstantArgument(call, i, "field's name").text;
    if (FindName(NamesOf(fields), name)) Throw(ErrorKind::kUsage, "the field {} stands twice", Quoted(name));
    fields.push_back({name, values.emplace_back(call.arguments[i + 1])->type});
  }
  call.name = "row";
  call.type = Type::Struct(std::move(fields));
  call.arguments = std::move(values);
}

void FieldType(Expr& call) {
  const std::string name = ConstantArgument(call, 1, "field's name").text;
  const Type type = call.arguments[0]->type;
  if (type.is(kJson) || type.is(kNull)) {
    call = type.is(kJson) ? *MakeCall("json_extract", call.arguments) : *MakeLiteral({});
    return;
  }
  if (!type.is(kStruct)) {
    Throw(ErrorKind::kUsage, "{} is {}, so it has no field {}", ToSql(*call.arguments[0]), type.ToString(),
          Quoted(name));
  }
  const std::vector<std::string> names = NamesOf(type.fields());
  const std::optional<size_t> index = FindName(names, name);
  if (!index) Throw(ErrorKind::kUsage, "unknown field {}{}", Quoted(name), DidYouMean(name, names));
  call.type = type.fields()[*index].type;
  call.arguments[1] = MakeLiteral(Value::OfText(names[*index]));
}

// clang-format off
constexpr Function kFunctions[] = {
    {"list_value list_pack(any...) -> ?", "[a, b, ...]", {MakeList}, 20, kNeverFails, kSeesNulls, ListOfElements},
    {"length len(list) -> bigint", "", kPerRow<Length>, 1},
    {"array_length(list) = length($1)", "the number of elements"},
    {"array_extract list_extract list_element(list, bigint) -> ?", "x[n]: an element, or NULL; also of a text",
     {Element}, 2, kNeverFails, kStrict, ElementType},
    {"array_extract(struct, text) = struct_extract($1, $2)"},
    {"array_slice list_slice(list, bigint, bigint) -> $1", "x[first:last], both included; also of a text",
     kPerRow<Slice>, 40},
    {"list_first(list) = $1[1]", "the first element"},
    {"list_last(list) = $1[-1]", "the last element"},
    {"list_concat list_cat array_concat array_cat(T[], T[]...) -> T[]", "joins lists, skipping NULLs",
     {Concatenate}, 60, kNeverFails, kSeesNulls},
    {"list_concat_strict(T[], T[]...) -> T[]", "", {Concatenate}, 60},
    {"list_append array_append array_push_back(T[], T) = list_concat($1, [$2])", "with one more element at the end"},
    {"list_prepend array_prepend(T, T[]) = list_concat([$1], $2)", "with one more element at the start"},
    {"list_contains list_has array_contains array_has contains(T[], T) -> bool", "whether it has the element",
     kPerRow<Contains>, 15},
    {"list_position list_indexof array_position array_indexof(T[], T) -> int", "where the element first stands",
     kPerRow<Position>, 15, kNeverFails, kSeesNulls},
    {"list_has_any array_has_any(T[], T[]) = length(list_within($1, $2)) > 0", "whether the two share an element"},
    {"list_has_all array_has_all(T[], T[]) = length(list_without($2, $1)) = 0",
     "whether the first has all of the second"},
    {"list_intersect array_intersect(T[], T[]) = list_distinct(list_within($1, $2))", "the distinct elements in both"},
    {"list_within(T[], T[]) -> T[]", "", kPerRow<Matching<true>>, 100},
    {"list_without(T[], T[]) -> T[]", "", kPerRow<Matching<false>>, 100},
    {"list_sort array_sort(list, text) -> $1", "sorted 'asc' (the default) or 'desc', with NULLs last",
     kPerRow<Sort>, 100},
    {"list_sort array_sort(list) = list_sort($1, 'asc')"},
    {"list_reverse_sort array_reverse_sort(list) = list_sort($1, 'desc')", "sorted downward"},
    {"list_reverse array_reverse(list) -> $1", "backward", kPerRow<Reverse>, 40},
    {"list_distinct array_distinct(list) -> $1", "without repeats and NULLs", kPerRow<Distinct>, 100},
    {"list_unique array_unique(list) = length(list_distinct($1))", "the number of distinct elements"},
    {"flatten(list) -> ?", "a list of lists as one list", kPerRow<Flatten>, 100, kNeverFails, kStrict, Flattened},
    {"list_count(list) = length(list_filter($1, x -> x is not null))", "the elements that are not NULL"},
    {"list_min(list) = list_sort($1)[1]", "the smallest element"},
    {"list_max(list) = list_sort($1, 'desc')[1]", "the largest element"},
    {"list_sum(list) -> ?", "the sum of the elements", {SumOfNumbers}, 20, MayFail, kStrict, SumType},
    {"list_avg(list) = list_sum($1) / list_count($1)", "their mean"},
    {"list_aggregate list_aggr array_aggregate(list, text, any...) -> ?", "one of these by its name: 'sum', 'max', ...",
     {}, 0, kNeverFails, kStrict, Aggregated},
    {"array_to_string list_string_agg(text[], text) -> text", "the elements as text, with a separator",
     kPerRow<JoinTexts>, 50},
    {"array_to_string list_string_agg(any, text) = array_to_string(list_transform($1, x -> x::text), $2)"},
    {"list_transform array_transform list_apply array_apply apply(list, any, any) -> ?",
     "list_transform(prices, x -> x * 2): a value for each element", {}, 20, kNeverFails, kSeesNulls, WithLambda},
    {"list_filter array_filter filter(list, any, any) -> ?",
     "list_filter(prices, x -> x > 0): the elements where it is true", {}, 20, kNeverFails, kSeesNulls, WithLambda},
    {"range(bigint, bigint, bigint) -> bigint[]", "from a start (or 0) up to a stop, by a step (or 1) or an interval",
     kPerRow<Numbers<false>>, 50, MayFail},
    {"range(bigint, bigint) = range($1, $2, 1)"},
    {"range(bigint) = range(0, $1, 1)"},
    {"range(instant, instant, interval) -> timestamp[]", "", kPerRow<Moments<false>>, 100, MayFail},
    {"generate_series(bigint, bigint, bigint) -> bigint[]", "the same, with the stop included",
     kPerRow<Numbers<true>>, 50, MayFail},
    {"generate_series(bigint, bigint) = generate_series($1, $2, 1)"},
    {"generate_series(bigint) = generate_series(0, $1, 1)"},
    {"generate_series(instant, instant, interval) -> timestamp[]", "", kPerRow<Moments<true>>, 100, MayFail},
    {"named_struct(any, any...) -> ?", "{name: value, ...}; also struct_pack(name := value)",
     {}, 0, kNeverFails, kSeesNulls, NamedFields},
    {"row(any, any...) -> ?", "(a, b, ...): a struct with the fields v1, v2, ...",
     {MakeStruct}, 0.1, kNeverFails, kSeesNulls, NumberedFields},
    {"struct_extract(any, text) -> ?", "x.name: a field", {FieldOfStruct}, 0.1, kNeverFails, kReadsLiterals, FieldType},
};
// clang-format on

}  // namespace

Family ListFunctions() { return kFunctions; }

}  // namespace sluice::expr
