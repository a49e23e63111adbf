// The options of a source, and the schema of its collection.
#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/declared.h"
#include "common/connector/mongo/source.h"

namespace sluice::mongo {
namespace {

// At each end of the collection. A random sample would give other types from run to run.
constexpr int64_t kSampleDocuments = 1000;
constexpr double kGuessedViewDocuments = 100'000;
constexpr size_t kMaxLessons = 20;

constexpr OptionSpec kReadOptions[] = {
    {"columns", OptionSpec::Shape::kMap, "Types for fields; the others are inferred."},
    {"access", OptionSpec::Shape::kChoice, "How the documents are found; by estimated cost by default.", kWays},
    {"ranges", OptionSpec::Shape::kInteger, "How many ranges to read it in; by its size by default."},
    {"group_in_server", OptionSpec::Shape::kChoice, "Whether MongoDB aggregates where it can.", kGroupings},
    kIncrementalOption,
};

// Returns the average size of the documents.
double Learn(Client& client, const Collection& collection, const Pipeline& pipeline, Shape& shape) {
  double bytes = 0;
  double documents = 0;
  const std::unique_ptr<Results> results = client.Open(collection.place.collection, pipeline);
  for (; const std::optional<View> document = results->Next(); ++documents) {
    shape.Learn(*document);
    bytes += static_cast<double>(document->bytes.size());
  }
  return bytes / std::max(documents, 1.0);
}

void Declare(const Option& read, Shape& shape) {
  std::vector<std::string> names;
  for (const Shape& field : shape.fields) names.push_back(field.name);
  for (const Field& declared : DeclaredColumns(read)) {
    const std::optional<size_t> found = FindName(names, declared.name);
    shape.FieldNamed(found ? names[*found] : declared.name).Declare(declared.type);
  }
}

Shape SampleShape(Client& client, const Option& read, Collection& collection) {
  Shape shape;
  const Bson limit = Document("$limit", kSampleDocuments);
  const auto from_end = [&](int direction) {
    return collection.is_view ? Pipeline{limit} : Pipeline{Document("$sort", Document("_id", direction)), limit};
  };
  collection.bytes = collection.documents * Learn(client, collection, from_end(1), shape);
  if (!collection.is_view && collection.documents > kSampleDocuments) Learn(client, collection, from_end(-1), shape);
  Declare(read, shape);
  if (shape.fields.empty()) shape.FieldNamed("_id");
  shape.Resolve(true);
  return shape;
}

// A whole pass finds all that the sample missed at once, and the same whichever task came upon it first.
Lesson LearnAgain(Client& client, const Collection& collection, std::span<const std::string> hints) {
  if (hints.size() > kMaxLessons) {
    Throw(ErrorKind::kFailed, "the fields of {} keep changing while it is read; give their types under 'columns'",
          collection.place.Describe());
  }
  auto lesson = Decode<Lesson>(hints.back());
  if (std::exchange(lesson.shape_grew, false)) Learn(client, collection, {}, lesson.shape);
  lesson.shape.Resolve(false);
  return lesson;
}

}  // namespace

Collection FindCollection(Client& client, const Option& options, const Place& place) {
  const std::optional<Bson> entry = client.Find(place.collection);
  if (!entry) {
    std::vector<std::string> names;
    for (const Bson& other :
         client.List({{"listCollections", 1}, {"nameOnly", true}, {"authorizedCollections", true}})) {
      names.emplace_back(other["name"].text());
    }
    options.Get("table").Fail("there is no {}{}", place.Describe(),
                              names.empty() ? "" : DidYouMean(place.collection, names));
  }
  Collection collection{.place = place,
                        .is_view = (*entry)["type"].text() != "collection",
                        .collated = !(*entry)["options"]["collation"].is_null(),
                        .sharded = client.IsSharded()};
  collection.documents =
      collection.is_view ? kGuessedViewDocuments : client.Run({{"count", place.collection}})["n"].real();
  return collection;
}

std::vector<OptionSpec> ReadOptions() { return WithPlaceOptions(kReadOptions); }

std::shared_ptr<const Source> BindCollectionSource(const Option& read, const std::string& url,
                                                   const BindContext& context) {
  read.CheckKeys({ReadOptions()});
  const Place place = Place::Bind(read, url);
  Client client(place);
  SourceState state{.collection = FindCollection(client, read, place)};
  if (const Option* way = read.Find("access")) state.collection.way = static_cast<Way>(way->AsChoice(kWays));
  if (const Option* ranges = read.Find("ranges")) {
    state.collection.ranges = ranges->AsInteger();
    if (ranges->AsInteger() < 1 || ranges->AsInteger() > kMaxRanges) ranges->Fail("'ranges' takes 1 to {}", kMaxRanges);
  }
  if (const Option* grouping = read.Find("group_in_server")) {
    state.server_grouping = static_cast<ServerGrouping>(grouping->AsChoice(kGroupings));
  }
  state.known.shape = SampleShape(client, read, state.collection);
  if (!context.hints.empty()) state.known = LearnAgain(client, state.collection, context.hints);
  if (const Option* incremental = read.Find("incremental")) {
    Schema schema;
    std::vector<std::string> key;
    for (const Shape& field : state.known.shape.fields) {
      schema.push_back({field.name, field.type});
      if (field.name == "_id") key.push_back(field.name);
    }
    state.incremental = Incremental::Bind(*incremental, schema, key);
  }
  return OpenCollectionSource(Encode(state));
}

}  // namespace sluice::mongo
