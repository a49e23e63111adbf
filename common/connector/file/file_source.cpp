// The Source over a listing of files and a format bound to them.
#include <algorithm>

#include "common/base/codec.h"
#include "common/base/descriptor.h"
#include "common/base/strings.h"
#include "common/connector/declared.h"
#include "common/connector/file/file_scan.h"
#include "common/connector/file/source_state.h"
#include "common/expr/syntax.h"

namespace sluice {
namespace files {
namespace {

// About what text shrinks by, for estimates.
constexpr double kCompressionRatio = 4;

class FileSource : public Source {
 public:
  FileSource(Listing listing, const FileFormat& format, std::unique_ptr<FileDecoder> decoder)
      : state_{.listing = std::move(listing), .decoder = decoder->state()},
        decoder_(std::move(decoder)),
        schema_(decoder_->schema()),
        scan_(state_.listing, format, *decoder_) {
    schema_.insert(schema_.end(), state_.listing.keys.begin(), state_.listing.keys.end());
  }

  ConnectorSpec spec() const override { return {std::string(kFileConnector), Encode(state_)}; }
  std::string Describe() const override { return state_.listing.description; }

  std::vector<std::string> Guesses() const override {
    const Listing& listing = state_.listing;
    std::vector<std::string> guesses = decoder_->Guesses();
    if (!listing.keys.empty()) guesses.push_back("columns from paths: " + Join(NamesOf(listing.keys)));
    if (listing.skipped_files > 0) {
      guesses.push_back(
          Format("files of another kind skipped: {}, such as {}", listing.skipped_files, listing.skipped_example));
    }
    return guesses;
  }

  const Schema& schema() const override { return schema_; }
  bool CanFail(size_t field) const override { return IsStored(field) && decoder_->CanFail(field); }
  bool SeemsEmpty(size_t field) const override { return IsStored(field) && decoder_->SeemsEmpty(field); }
  std::optional<TextAlternative> Alternative(size_t field) const override {
    return IsStored(field) ? decoder_->Alternative(field) : std::nullopt;
  }

  int64_t units() const override { return scan_.units(); }
  int64_t position_limit() const override { return scan_.position_limit(); }
  double rows() const override { return decoder_->rows(); }

  double bytes() const override {
    double total = 0;
    for (const ListedFile& file : state_.listing.files) {
      total += static_cast<double>(file.entry.size) * (file.compression == Compression::kNone ? 1 : kCompressionRatio);
    }
    return total;
  }

  std::string Fingerprint() const override {
    const Listing& listing = state_.listing;
    return Format("{:016x} {} {:016x} {:016x} {}", Checksum(Encode(listing.files)), listing.format,
                  Checksum(Encode(listing.keys)), Checksum(state_.decoder), listing.encoding);
  }

  std::unique_ptr<Reader> Open(const ScanRequest& request, const ReadContext& context) const override {
    return scan_.Open(request, context);
  }
  std::vector<RowOrigin> Locate(std::span<const int64_t> positions) const override { return scan_.Locate(positions); }

 private:
  bool IsStored(size_t field) const { return field < decoder_->schema().size(); }

  SourceState state_;
  std::unique_ptr<FileDecoder> decoder_;
  Schema schema_;
  FileScan scan_;
};

// Gives the keys their declared types, and returns the other declarations.
Schema DeclareKeys(const Schema& declared, Schema& keys) {
  Schema others;
  const std::vector<std::string> names = NamesOf(keys);
  for (const Field& field : declared) {
    const std::optional<size_t> key = FindName(names, field.name);
    if (key && field.type.is_nested()) {
      Throw(ErrorKind::kUsage, "{} comes from folder names, so it cannot be a {}", field.name, field.type.ToString());
    }
    key ? void(keys[*key].type = field.type) : others.push_back(field);
  }
  return others;
}

// Some writers keep a key in the files as well, where it has its exact type.
void DropKeysIn(const Schema& stored, Listing& listing) {
  const std::vector<std::string> names = NamesOf(stored);
  for (auto key = std::ssize(listing.keys); key-- > 0;) {
    if (!FindName(names, listing.keys[key].name)) continue;
    listing.keys.erase(listing.keys.begin() + key);
    for (ListedFile& file : listing.files) file.key_values.erase(file.key_values.begin() + key);
  }
}

// As one more key, so that a filter on it skips whole files.
void AddFileNames(const Option& option, const Schema& stored, Listing& listing) {
  if (FindName(NamesOf(stored), option.key) || FindName(NamesOf(listing.keys), option.key)) {
    option.Fail("these files have a column {} of their own", Quoted(option.key));
  }
  listing.keys.push_back({option.key, TypeKind::kText});
  for (ListedFile& file : listing.files) file.key_values.emplace_back(file.entry.path);
}

}  // namespace
}  // namespace files

std::shared_ptr<const Source> BindFileSource(const Option& read, const BindContext& context, FormatTable formats) {
  const Option options = files::AsOptionMap(read);
  files::Listing listing = files::ListInputs(options, context, formats);
  const FileFormat& format = files::FormatNamed(listing.format, formats);
  const Schema declared = DeclaredColumns(options);
  const auto bind = [&](const Schema& stored) {
    return format.bind_decoder(options, files::ListedFiles(listing, format), stored, context.hints);
  };
  const Schema assumed = files::DeclareKeys(declared, listing.keys);
  std::unique_ptr<FileDecoder> decoder = bind(assumed);
  files::DropKeysIn(decoder->schema(), listing);
  if (const Schema stored = files::DeclareKeys(declared, listing.keys); stored != assumed) decoder = bind(stored);
  if (const Option* filename = options.Find("filename"); filename != nullptr && filename->AsBool()) {
    files::AddFileNames(*filename, decoder->schema(), listing);
  }
  return std::make_shared<files::FileSource>(std::move(listing), format, std::move(decoder));
}

std::shared_ptr<const Source> OpenFileSource(std::string_view state, FormatTable formats) {
  auto decoded = Decode<files::SourceState>(state);
  files::CheckStateVersion(decoded.version);
  const FileFormat& format = files::FormatNamed(decoded.listing.format, formats);
  return std::make_shared<files::FileSource>(std::move(decoded.listing), format, format.open_decoder(decoded.decoder));
}

}  // namespace sluice
