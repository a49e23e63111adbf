#include "common/connector/csv/seam.h"

namespace sluice::csv {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kFirstBytes = 16 << 10;
constexpr size_t kMaxBytes = 4 << 20;
constexpr size_t kMaxCandidates = 2000;
constexpr int kProofRecords = 8;

// Inside a quoted field, what follows a line end has the wrong number of fields or meets the closing quote as a stray.
bool IsPlausibleStart(const Chunk& chunk, size_t start, const Layout& layout, Record& record) {
  int records = 0;
  for (; records < kProofRecords && ScanRecord(chunk, start, layout.dialect, record); start = record.next()) {
    if (IsLineEnd(chunk.bytes[start])) continue;
    // A bare quote at the end of a field would close one; elsewhere, as in `27" screen`, it tells nothing.
    for (const uint32_t end : record.ends) {
      const size_t last = end - (end > start && chunk.bytes[end - 1] == '\r');
      if (record.has_bare_quote && last > start && chunk.bytes[last - 1] == layout.dialect.quote) return false;
    }
    if (record.flaw != Flaw::kNone || record.ends.size() != layout.names.size()) return false;
    ++records;
  }
  return records > 0 || (chunk.is_last && start == chunk.bytes.size());
}

}  // namespace

SeamGuess GuessSeam(Window& window, const Layout& layout, int64_t offset) {
  const int64_t before = offset - 1;
  Record record;
  for (size_t size = kFirstBytes;; size = window.Enlarge(before, size)) {
    const Chunk chunk = window.Load(before, size);
    const size_t first = FindLineEnd(chunk.bytes, 0);
    if (first == kNone && !chunk.is_last) continue;
    const int64_t first_line = window.OffsetOf(before, first + 1);
    size_t candidates = 0;
    for (size_t end = first; end != kNone && candidates++ < kMaxCandidates; end = FindLineEnd(chunk.bytes, end + 1)) {
      if (!IsPlausibleStart(chunk, end + 1, layout, record)) continue;
      // Only a closing quote can lie between a cut inside a field and the next record. Without one, these are bad rows.
      const bool passed_quote =
          layout.dialect.quote && chunk.bytes.substr(first, end - first).find(*layout.dialect.quote) != kNone;
      return {passed_quote ? window.OffsetOf(before, end + 1) : first_line, true};
    }
    if (chunk.is_last || size >= kMaxBytes || candidates > kMaxCandidates) return {first_line, false};
  }
}

}  // namespace sluice::csv
