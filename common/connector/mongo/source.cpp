#include "common/connector/mongo/source.h"

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/mongo/mongo.h"

namespace sluice::mongo {
namespace {

constexpr int kPositionBitsInUnit = 36;
// The server sends no more than 16 MiB at once in any case.
constexpr int32_t kDocumentsPerReply = 16'384;
constexpr int64_t kGroupSampleDocuments = 1000;
constexpr size_t kMaxSampledGroups = 500;

std::vector<uint32_t> FieldsToRead(const SourceState& state, const ScanRequest& request) {
  std::vector<uint32_t> fields = state.incremental ? state.incremental->fields() : std::vector<uint32_t>();
  for (const ScanColumn& column : request.columns) fields.push_back(column.field);
  std::ranges::sort(fields);
  fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
  return fields;
}

// It names the fields to leave out, so that one that the sample missed is still noticed.
void AddProjection(const Shape& shape, std::span<const uint32_t> fields, Pipeline& pipeline) {
  Entries unwanted;
  for (uint32_t field = 0; field < shape.fields.size(); ++field) {
    const std::string& name = shape.fields[field].name;
    if (!std::ranges::binary_search(fields, field) && IsPlainName(name)) unwanted.emplace_back(name, 0);
  }
  if (!unwanted.empty()) pipeline.push_back(Document("$project", Document(unwanted)));
}

std::optional<Bson> CursorQuery(const SourceState& state, const std::optional<Value>& least) {
  return least ? NotBelow(state.known.shape.fields[state.incremental->cursor], *least) : std::nullopt;
}

// `part` is the query of a unit, or of the rows from a cursor on.
Pipeline PipelineOf(const SourceState& state, std::span<const uint32_t> fields, const std::optional<Bson>& part,
                    bool by_id) {
  Pipeline pipeline;
  if (part) pipeline.push_back(Document("$match", *part));
  if (!state.conditions.empty()) pipeline.push_back(Document("$match", QueryOf(state.conditions, state.access.pure)));
  if (state.grouping) {
    pipeline.insert(pipeline.end(), state.grouping->stages.begin(), state.grouping->stages.end());
    return pipeline;
  }
  if (by_id) pipeline.push_back(Document("$sort", Document("_id", 1)));
  AddProjection(state.known.shape, fields, pipeline);
  return pipeline;
}

Lesson KnownTo(const SourceState& state, const ScanRequest& request) {
  if (state.grouping) return {state.grouping->result};
  Lesson known = state.known;
  for (const ScanColumn& column : request.columns) {
    Shape* shape = &known.shape.fields[column.field];
    for (const uint32_t step : column.path) shape = &shape->fields[step];
    shape->keeps_type |= column.keeps_type;
  }
  return known;
}

class CollectionReader final : public BatchReader {
 public:
  CollectionReader(const SourceState& state, const ScanRequest& request, RangeTracker& range)
      : BatchReader(request),
        state_(state),
        range_(range),
        fields_(FieldsToRead(state, request)),
        decoder_(KnownTo(state, request), fields_),
        from_cursor_(state.incremental ? CursorQuery(state, state.incremental->least()) : std::nullopt),
        client_(state.collection.place),
        unit_(range.range().begin) {}

 private:
  std::optional<DecodedBatch> DecodeNext(std::vector<BadRecord>& /*bad_records*/) override {
    for (; results_ == nullptr; ++unit_) {
      if (range_.Claim(unit_ + 1) <= unit_) return std::nullopt;
      // A few new rows are found by one look at the cursor's index, not by one for each unit.
      if (!from_cursor_ || unit_ == 0) OpenUnit();
    }
    while (results_ != nullptr && !decoder_.full()) {
      const std::optional<View> document = results_->Next();
      document ? Add(*document) : results_.reset();
    }
    DecodedBatch batch = decoder_.Finish();
    batch.first_position = position_;
    position_ += static_cast<int64_t>(batch.rows);
    if (state_.incremental && state_.started) state_.incremental->KeepNew(batch);
    return batch;
  }

  void Add(View document) {
    if (state_.grouping && !state_.grouping->Holds(document)) {
      throw SchemaOutgrown("MongoDB met values that it does not aggregate exactly",
                           Encode(Lesson{state_.known.shape, true}));
    }
    decoder_.Add(document);
  }

  void OpenUnit() {
    const Access& access = state_.access;
    Entries options = {{"batchSize", kDocumentsPerReply}};
    if (!from_cursor_ && !access.hint.view().is_null()) options.emplace_back("hint", access.hint);
    const Pipeline pipeline = PipelineOf(state_, fields_, from_cursor_ ? from_cursor_ : access.QueryOfUnit(unit_),
                                         !from_cursor_ && access.way == Way::kRanges);
    results_ = client_.Open(state_.collection.place.collection, pipeline, std::move(options));
    position_ = unit_ << kPositionBitsInUnit;
  }

  const SourceState& state_;
  RangeTracker& range_;
  const std::vector<uint32_t> fields_;
  DocumentDecoder decoder_;
  const std::optional<Bson> from_cursor_;
  Client client_;
  std::unique_ptr<Results> results_;
  int64_t unit_;
  int64_t position_ = 0;
};

// Gives the cursor and the keys of a pipeline's documents. What does not fit them is left for the workers to find.
void ReadCursorFields(const SourceState& state, Client& client, Pipeline pipeline,
                      const std::function<void(const DecodedBatch&)>& take) {
  const std::vector<uint32_t> fields = FieldsToRead(state, {});
  Shape shape = state.known.shape;
  for (const uint32_t field : fields) shape.fields[field].Declare(Type(shape.fields[field].type));
  AddProjection(shape, fields, pipeline);
  DocumentDecoder decoder({shape}, fields);
  const std::unique_ptr<Results> results = client.Open(state.collection.place.collection, pipeline);
  while (const std::optional<View> document = results->Next()) {
    Entries wanted;
    for (const uint32_t field : fields)
      wanted.emplace_back(shape.fields[field].name, (*document)[shape.fields[field].name]);
    decoder.Add(Document(wanted).view());
    if (decoder.full()) take(decoder.Finish());
  }
  take(decoder.Finish());
}

Cursor StartIncremental(SourceState& state, const Cursor& from) {
  Incremental& incremental = *state.incremental;
  const Shape& cursor = state.known.shape.fields[incremental.cursor];
  Client client(state.collection.place);
  incremental.Resume(from);
  // Text that is declared as a time does not sort as one, so without a stored time all documents are listed.
  if (IsPlainName(cursor.name)) {
    const Pipeline highest = {Document("$match", Test(cursor.name, "$gte", LowestOf(cursor).value())),
                              Document("$sort", Document(cursor.name, -1)), Document("$limit", 1)};
    ReadCursorFields(state, client, highest, [&](const DecodedBatch& batch) {
      if (batch.rows > 0) incremental.Raise(Value::At(batch.fields[incremental.cursor], 0));
    });
  }
  const Bson recent = CursorQuery(state, incremental.least_listed()).value_or(Document({}));
  ReadCursorFields(state, client, {Document("$match", recent)},
                   [&](const DecodedBatch& batch) { incremental.List(batch); });
  return incremental.Finish();
}

// A server groups a document in about twice the time in which it sends it, so that pays only if it spares a router or
// a network most of the rows.
bool IsWorthGrouping(const SourceState& state, const Grouping& grouping, Client& client) {
  const Collection& collection = state.collection;
  if (state.server_grouping == ServerGrouping::kAlways || state.grouped_by.empty()) return true;
  if (collection.is_view || (collection.place.is_local && !collection.sharded)) return false;
  const Pipeline groups = {Document("$sample", Document("size", kGroupSampleDocuments)), grouping.stages[0]};
  return client.Fetch(collection.place.collection, groups).size() <= kMaxSampledGroups;
}

std::string DescribeAccess(const Access& access) {
  std::string text = "by a collection scan";
  if (access.way == Way::kIndex) text = "by the index " + ToJson(access.hint.view());
  if (access.way == Way::kRanges) text = "in the order of _id";
  if (access.units() > 1) text += Format(", in {} ranges", access.units());
  return access.reason.empty() ? text : text + "; " + access.reason;
}

class CollectionSource final : public Source, public ServerSource, public NarrowingSource {
 public:
  explicit CollectionSource(SourceState state) : state_(std::move(state)) {
    for (const Shape& field : shape().fields) schema_.push_back({field.name, field.type});
    if (state_.grouping) schema_.pop_back();
  }

  ConnectorSpec spec() const override { return {std::string(kMongoConnector), Encode(state_)}; }
  std::string Describe() const override { return state_.collection.place.Describe(); }
  std::vector<std::string> DescribeScan(const ScanRequest& request) const override {
    const Pipeline pipeline = PipelineOf(state_, FieldsToRead(state_, request), std::nullopt, false);
    std::vector<std::string> lines = {"pipeline " + ToJson(Array(pipeline).view()), DescribeAccess(state_.access)};
    if (incremental()) lines.push_back("from the cursor on " + schema_[state_.incremental->cursor].name);
    return lines;
  }

  const Schema& schema() const override { return schema_; }
  bool CanFail(size_t /*field*/) const override { return true; }
  bool SeemsEmpty(size_t field) const override {
    return !shape().fields[field].declared && shape().fields[field].families == 0;
  }
  int64_t units() const override { return state_.access.units(); }
  int64_t position_limit() const override { return kMaxRanges << kPositionBitsInUnit; }
  double rows() const override { return state_.collection.documents; }
  double bytes() const override { return state_.collection.bytes; }
  std::string Fingerprint() const override { return {}; }

  std::unique_ptr<Reader> Open(const ScanRequest& request, const ReadContext& context) const override {
    return std::make_unique<CollectionReader>(state_, request, context.range);
  }
  std::vector<RowOrigin> Locate(std::span<const int64_t> positions) const override {
    return std::vector<RowOrigin>(positions.size(), {.file = Describe()});
  }

  int64_t max_connections() const override { return state_.collection.place.max_connections; }
  bool incremental() const override { return state_.incremental.has_value(); }

  Started Start(const Cursor& from) const override {
    SourceState state = state_;
    state.started = true;
    Started started;
    if (state.incremental) started.next = StartIncremental(state, from);
    started.spec = CollectionSource(std::move(state)).spec();
    return started;
  }

  Narrowed Narrow(const ScanRequest& request, const ScanAggregate* aggregate, int slots) const override {
    SourceState state = state_;
    const Translator translator(state_.known.shape, request, state.collection.collated);
    for (const ExprPtr& filter : request.filters) {
      if (std::optional<Condition> condition = translator.Translate(*filter)) state.conditions.push_back(*condition);
    }
    Client client(state.collection.place);
    state.access = ChooseAccess(client, state.collection, state.conditions, slots);
    if (aggregate != nullptr) {
      for (const ColumnId key : aggregate->keys) {
        if (const std::optional<QueryField> field = translator.FieldOf(key)) state.grouped_by.push_back(field->path);
      }
      const bool may_group =
          state.server_grouping != ServerGrouping::kNever && !state.known.grouping_failed && !incremental();
      std::optional<Grouping> grouping = may_group ? TryGroup(translator, request, *aggregate) : std::nullopt;
      if (grouping && IsWorthGrouping(state, *grouping, client)) state.grouping = std::move(grouping);
    }
    const bool aggregates = state.grouping.has_value();
    return {std::make_shared<CollectionSource>(std::move(state)), aggregates};
  }

 private:
  const Shape& shape() const { return state_.grouping ? state_.grouping->result : state_.known.shape; }

  SourceState state_;
  Schema schema_;
};

}  // namespace

std::shared_ptr<const Source> OpenCollectionSource(std::string_view state) {
  return std::make_shared<CollectionSource>(Decode<SourceState>(state));
}

}  // namespace sluice::mongo
