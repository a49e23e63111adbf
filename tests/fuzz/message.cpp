// Fuzzes what arrives over the network: messages, and the requests, answers, plans, results and batches in them.
// The input's first byte says which of these the rest is.
#include "common/base/codec.h"
#include "common/data/serialize.h"
#include "common/io/glob.h"
#include "common/plan/explanation.h"
#include "common/text/format.h"
#include "common/wire/catalog.h"
#include "common/wire/messages.h"
#include "common/wire/requests.h"
#include "common/wire/status_json.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/folder.h"
#include "tests/fuzz/target.h"

namespace sluice::fuzz {
namespace {

const Table& EveryType() {
  static const Table table = ReadTable("tables/every_type.parquet");
  return table;
}

// Whatever could be decoded must pass through another encoding unchanged.
template <auto encode, auto decode>
void CheckCodec(std::string_view bytes) {
  const std::string encoded = encode(decode(bytes));
  [&]() noexcept { SLUICE_CHECK(encode(decode(encoded)) == encoded); }();
}

template <typename T>
constexpr auto kCheckStruct = CheckCodec<Encode<T>, Decode<T>>;

void ShowJob(std::string_view bytes) { SLUICE_CHECK(!JobJson(Decode<JobStatus>(bytes)).empty()); }

void ShowWorkers(std::string_view bytes) {
  SLUICE_CHECK(!WorkersJson(Decode<std::vector<WorkerStatus>>(bytes)).empty());
}

void ShowBatch(std::string_view bytes) {
  std::vector<Type> types;
  for (const ColumnRef& column : EveryType().layout) types.push_back(column.type);
  const Batch batch = DeserializeBatch(bytes, types);
  for (const Column& column : batch.columns) SLUICE_CHECK(FormatColumn(column).size == batch.rows);
}

struct Kind {
  void (*check)(std::string_view bytes);
  std::vector<std::string> seeds;
};

AttemptResult SampleResult() {
  return {.seams = Seams{1, 2},
          .failure = AttemptFailure{.message = "failed"},
          .receipts = {{0, 1, "receipt"}},
          .outputs = {{0, {1, 2}}},
          .activities = {{1, 2, 3}},
          .counters = {{"rows", 1}}};
}

std::vector<std::string> SampleMessages() {
  const AttemptReport attempt{
      .run = "run", .result = std::make_shared<const AttemptResult>(SampleResult()), .rows_out = {{1, 2}}};
  const Assignment assignment{.run = "run", .known_seam = 1, .inputs = {{1, 2, "address"}}};
  const Orders orders{.runs = {{"run", std::make_shared<const std::string>("plan"), {1}, {2}}},
                      .tasks = {{1, std::make_shared<const Assignment>(assignment)}}};
  return {EncodeMessage(Refusal{"reason"}), EncodeMessage(Report{.attempts = {attempt}, .runs = {"run"}}),
          EncodeMessage(orders), EncodeMessage(Request{1, "kind", "body"}),
          EncodeMessage(Reply{1, ErrorKind::kUsage, "body"})};
}

std::vector<std::string> SamplePlans() {
  std::vector<std::string> plans;
  for (const std::string& path : FindFiles(*LocalStore(), {PathOf("plans")})) {
    plans.push_back(EncodedPlanOf({.workflow = {"job.yaml", ReadFile(path)}, .purpose = Purpose::kPlan}));
  }
  return plans;
}

std::vector<Kind> MakeKinds() {
  const std::vector<std::string> plans = SamplePlans();
  const Submission submission{.workflow = {"job.yaml", "text"}, .params = {{"name", "value"}}};
  const JobStatus job{.targets = {{"result", 1}},
                      .activities = {{}},
                      .notes = {"note"},
                      .timeline = {{}},
                      .explanation = DecodePlan(plans.at(0)).explanation};
  const Buffer batch = SerializeBatch(EveryType().batch.Slice(0, 3));
  return {
      {CheckCodec<EncodeMessage, DecodeMessage>, SampleMessages()},
      {CheckCodec<EncodePlan, DecodePlan>, plans},
      {kCheckStruct<AttemptResult>, {Encode(SampleResult())}},
      {kCheckStruct<SubmitRequest>, {Encode(SubmitRequest{"job", submission})}},
      {kCheckStruct<AddViewRequest>, {Encode(AddViewRequest{})}},
      {kCheckStruct<AddUserRequest>, {Encode(AddUserRequest{})}},
      {kCheckStruct<View>, {Encode(View{})}},
      {ShowJob, {Encode(job)}},
      {ShowWorkers, {Encode(std::vector<WorkerStatus>(1))}},
      {ShowBatch, {std::string(batch.data(), batch.size())}},
  };
}

const std::vector<Kind>& Kinds() {
  static const std::vector<Kind> kinds = MakeKinds();
  return kinds;
}

// Only the program itself can encode these.
void WriteSeeds() {
  int written = 0;
  for (size_t kind = 0; kind < Kinds().size(); ++kind) {
    for (const std::string& seed : Kinds()[kind].seeds) {
      WriteFile(PathOf(Format("seeds/{}", written++)), static_cast<char>(kind) + seed);
    }
  }
}

}  // namespace

void TryInput(std::string_view input) {
  if (!input.empty()) Kinds()[static_cast<uint8_t>(input.front()) % Kinds().size()].check(input.substr(1));
}

}  // namespace sluice::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  sluice::fuzz::WriteSeeds();
  return 0;
}
