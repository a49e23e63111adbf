#include "master/parse/diagnostics.h"

#include <absl/strings/ascii.h>
#include <simdutf.h>

#include <algorithm>
#include <set>

#include "common/activity/step.h"
#include "common/base/strings.h"
#include "common/regex/regex.h"
#include "master/parse/document.h"

namespace sluice {
namespace {

constexpr size_t kMaxShownMistakes = 100;
constexpr size_t kShownBytesEachSide = 100;

size_t CharacterStart(std::string_view text, size_t place) {
  return simdutf::trim_partial_utf8(text.data(), std::min(place, text.size()));
}

size_t Characters(std::string_view text) { return simdutf::count_utf8(text.data(), text.size()); }

size_t ByteOfColumn(std::string_view line, int32_t column) {
  size_t byte = 0;
  for (int32_t passed = 0; byte < line.size(); ++byte) {
    passed += static_cast<int32_t>(Characters(line.substr(byte, 1)));
    if (passed >= column) break;
  }
  return byte;
}

// The message, then the line with a mark under the place.
std::string Show(const std::string& file, std::span<const std::string_view> lines, Location location,
                 const std::string& message) {
  if (location.line < 1) return Format("{}: {}", file, message);
  const auto index = static_cast<size_t>(location.line - 1);
  if (index >= lines.size() || !simdutf::validate_utf8(lines[index].data(), lines[index].size())) {
    return Format("{}:{}:{}: {}", file, location.line, location.column, message);
  }
  const std::string_view line = lines[index];
  const size_t place = ByteOfColumn(line, location.column);
  const size_t begin = CharacterStart(line, place - std::min(place, kShownBytesEachSide));
  const size_t end = CharacterStart(line, place + kShownBytesEachSide);
  std::string shown = WithoutSecrets(std::string(line)).substr(begin, end - begin);
  std::ranges::replace_if(shown, absl::ascii_iscntrl, ' ');
  return Format("{}:{}:{}: {}\n{:>5} | {}\n      | {}^", file, location.line, Characters(line.substr(0, place)) + 1,
                message, location.line, shown, std::string(Characters(line.substr(begin, place - begin)), ' '));
}

}  // namespace

// Byte for byte, so that places in the line stay. A message may end in a log, or in the history of jobs.
std::string WithoutSecrets(std::string line) {
  static const auto kInUrl = Regexes().compile(R"(://[^:/\s]*:(.*)@)");
  static const auto kInOption =
      Regexes().compile(R"((?i)(?:password=|(?:secret_key|session_token)['"]?[\s:=>]+)('[^']*'|"[^"]*"|[^\s,&})'"]+))");
  for (const CompiledRegex* pattern : {kInUrl.get(), kInOption.get()}) {
    std::string_view groups[2];
    const auto place_of = [&](const char* at) { return static_cast<size_t>(at - line.data()); };
    for (size_t offset = 0; pattern->Search(line, offset, groups); offset = place_of(groups[0].end())) {
      line.replace(place_of(groups[1].data()), groups[1].size(), groups[1].size(), '*');
    }
  }
  return line;
}

void Diagnostics::Report(Location location, std::string message) {
  mistakes_.emplace_back(location, std::move(message));
}

bool Diagnostics::Attempt(Location location, const std::function<void()>& part) {
  try {
    part();
    return true;
  } catch (const FollowingMistake&) {
    SLUICE_CHECK(!empty());
  } catch (const Mistake& mistake) {
    Report(mistake.location().line > 0 ? mistake.location() : location, mistake.what());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kTransient) throw;
    input_failures_ += error.kind() == ErrorKind::kFailed ? 1 : 0;
    Report(location, error.what());
  }
  return false;
}

bool Diagnostics::CheckKeys(const Option& map, std::span<const OptionSpec> table) {
  std::vector<std::string> known;
  for (const OptionSpec& spec : table) known.emplace_back(spec.name);
  if (!map.is_map()) {
    Report(map.location,
           Format("{} takes a map with these options: {}", map.key.empty() ? "this" : Quoted(map.key), Join(known)));
    return false;
  }
  const size_t before = mistakes_.size();
  for (const Option& item : map.items) {
    if (std::ranges::find(known, item.key) != known.end()) continue;
    Report(item.key_location, Format("unknown option {}{}", Quoted(item.key), DidYouMean(item.key, known)));
  }
  // What is missing is most likely what was misspelt.
  if (mistakes_.size() > before) return false;
  for (const OptionSpec& spec : table) {
    if (spec.required) Attempt(map.location, [&] { map.Get(spec.name); });
  }
  return mistakes_.size() == before;
}

void Diagnostics::ThrowIfAny() const {
  if (empty()) return;
  const std::set<std::pair<Location, std::string>> sorted(mistakes_.begin(), mistakes_.end());
  const std::vector<std::string_view> lines = LinesOf(document_.text);
  std::vector<std::string> shown;
  for (const auto& [location, message] : sorted) {
    if (shown.size() == kMaxShownMistakes) {
      shown.push_back(Format("... and {} more", sorted.size() - kMaxShownMistakes));
      break;
    }
    shown.push_back(Show(document_.name, lines, document_.is_generated ? Location{} : location, message));
  }
  throw Error(input_failures_ == mistakes_.size() ? ErrorKind::kFailed : ErrorKind::kUsage, Join(shown, "\n"));
}

}  // namespace sluice
