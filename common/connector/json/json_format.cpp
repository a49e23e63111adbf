#include "common/connector/json/json_format.h"

#include "common/connector/json/json_decoder.h"
#include "common/connector/json/json_encoder.h"

namespace sluice {
namespace {

constexpr OptionSpec kReadOptions[] = {
    {"record", OptionSpec::Shape::kAny, "The key that holds the records, as `data.items` or a list of keys"},
    {"date_format", OptionSpec::Shape::kText, "How strings spell dates, such as %d.%m.%Y"},
};

template <bool kLines>
constexpr FileFormat kFormat{
    .name = kLines ? "jsonl" : "json",
    .extensions = kLines ? "jsonl|ndjson" : "json",
    .read_options = kReadOptions,
    .bind_decoder =
        [](const Option& read, const FileSet& files, const Schema& declared, std::span<const std::string> hints) {
          return json::BindDecoder(kLines, read, files, declared, hints);
        },
    .open_decoder = json::OpenDecoder,
    .bind_encoder = [](const Option& /*write*/, const Schema& schema) { return json::BindEncoder(schema, !kLines); },
    .open_encoder = json::OpenEncoder,
};

}  // namespace

const FileFormat& JsonLinesFormat() { return kFormat<true>; }
const FileFormat& JsonFormat() { return kFormat<false>; }

}  // namespace sluice
