#include "master/catalog/view_index.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace sluice {
namespace {

constexpr float kNameWeight = 3;
constexpr float kDescriptionWeight = 1.5;
constexpr float kColumnWeight = 1;
constexpr double kClustersPerRoot = 3;               // Of the number of views.
constexpr unsigned char kFirstIdeographByte = 0xE3;  // In UTF-8. These scripts put no spaces between words.
constexpr size_t kIdeographBytes = 3;
constexpr size_t kShortestPlural = 4;

// In lower case, split at punctuation and at a capital after a small letter, and without a plural's s.
std::vector<std::string> WordsOf(std::string_view text) {
  std::vector<std::string> words(1);
  for (size_t at = 0; at < text.size(); ++at) {
    const auto sign = static_cast<unsigned char>(text[at]);
    if (sign >= kFirstIdeographByte) {
      words.insert(words.end(), {std::string(text.substr(at, kIdeographBytes)), ""});
      at += kIdeographBytes - 1;
      continue;
    }
    const bool is_letter = absl::ascii_isalnum(sign) || !absl::ascii_isascii(sign);
    if (!is_letter || (absl::ascii_isupper(sign) && at > 0 && absl::ascii_islower(text[at - 1]))) words.emplace_back();
    if (is_letter) words.back() += absl::ascii_tolower(sign);
  }
  std::erase(words, "");
  for (std::string& word : words) {
    if (word.size() >= kShortestPlural && word.ends_with('s') && !word.ends_with("ss")) word.pop_back();
  }
  return words;
}

}  // namespace

// The best views so far.
class ViewIndex::Search {
 public:
  Search(const ViewIndex& index, const Query& query) : index_(index), query_(query), weights_(index.axes_.size()) {
    for (const std::string& word : WordsOf(query.text)) {
      const auto found = index.axes_.find(word);
      if (found == index.axes_.end() || weights_[found->second] > 0) continue;
      weights_[found->second] = index.rarities_[found->second];
      axes_.push_back(found->second);
    }
    std::ranges::sort(axes_);
  }

  // For each cluster, a score that none of its views exceeds. It is added up in the order that scores are, so that
  // rounding keeps this true.
  std::vector<float> Bounds() const {
    std::vector<float> bounds(index_.cluster_starts_.size() - 1);
    for (const uint32_t axis : axes_) {
      for (const Peak& peak : index_.peaks_[axis]) bounds[peak.cluster] += peak.weight * weights_[axis];
    }
    return bounds;
  }

  bool Admits(float score) const { return score > 0 && (best_.size() < query_.count || score >= -best_.front().first); }

  void Visit(std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      float score = 0;
      for (const Component& part : index_.VectorOf(entry)) score += part.weight * weights_[part.axis];
      if (!Admits(score) || entry.level > query_.level) continue;
      best_.emplace_back(-score, entry.view);
      std::ranges::push_heap(best_);
      if (best_.size() <= query_.count) continue;
      std::ranges::pop_heap(best_);
      best_.pop_back();
    }
  }

  std::vector<std::string> Names() {
    std::ranges::sort(best_);
    std::vector<std::string> names;
    for (const auto& [score, view] : best_) names.push_back(index_.names_[view]);
    return names;
  }

 private:
  const ViewIndex& index_;
  const Query& query_;
  std::vector<float> weights_;  // By axis.
  std::vector<uint32_t> axes_;
  std::vector<std::pair<float, uint32_t>> best_;  // Negated scores and views: a heap with the worst on top.
};

ViewIndex::ViewIndex(std::span<const View> views) {
  for (const View& view : views) {
    std::map<uint32_t, float> weights;
    const auto add = [&](std::string_view text, float weight) {
      for (std::string& word : WordsOf(text)) {
        float& highest = weights[axes_.try_emplace(std::move(word), axes_.size()).first->second];
        highest = std::max(highest, weight);
      }
    };
    add(view.name, kNameWeight);
    add(view.description, kDescriptionWeight);
    for (const auto& column : view.columns) add(column.first, kColumnWeight);
    if (weights.empty()) continue;
    entries_.push_back(
        {static_cast<uint32_t>(names_.size()), view.level, components_.size(), components_.size() + weights.size()});
    names_.push_back(view.name);
    for (const auto& [axis, weight] : weights) components_.push_back({axis, weight});
  }

  rarities_.resize(axes_.size());
  for (const Component& part : components_) ++rarities_[part.axis];
  for (float& rarity : rarities_) rarity = std::log1p(static_cast<float>(entries_.size()) / rarity);
  for (const Entry& entry : entries_) {
    const std::span parts(&components_[entry.begin], entry.end - entry.begin);
    float squares = 0;
    for (Component& part : parts) {
      part.weight *= rarities_[part.axis];
      squares += part.weight * part.weight;
    }
    for (Component& part : parts) part.weight /= std::sqrt(squares);
  }
}

std::vector<std::string> ViewIndex::Scan(const Query& query) const {
  Search search(*this, query);
  search.Visit(entries_);
  return search.Names();
}

void ViewIndex::Cluster() {
  std::vector<SparseVector> points;
  for (const Entry& entry : entries_) points.push_back(VectorOf(entry));
  std::vector<std::vector<Entry>> clusters(static_cast<size_t>(kClustersPerRoot * std::sqrt(points.size())));
  const std::vector<uint32_t> homes = ClusterPoints(points, axes_.size(), clusters.size());
  for (size_t point = 0; point < points.size(); ++point) clusters[homes[point]].push_back(entries_[point]);

  // The views of a cluster are laid side by side, since they are read together.
  std::vector<Component> components;
  entries_.clear();
  cluster_starts_ = {0};
  peaks_.assign(axes_.size(), {});
  for (uint32_t cluster = 0; cluster < clusters.size(); ++cluster) {
    for (const Entry& entry : clusters[cluster]) {
      const SparseVector parts = VectorOf(entry);
      entries_.push_back({entry.view, entry.level, components.size(), components.size() + parts.size()});
      for (const Component& part : parts) {
        components.push_back(part);
        std::vector<Peak>& peaks = peaks_[part.axis];
        if (peaks.empty() || peaks.back().cluster != cluster) peaks.push_back({cluster, 0});
        peaks.back().weight = std::max(peaks.back().weight, part.weight);
      }
    }
    cluster_starts_.push_back(entries_.size());
  }
  components_ = std::move(components);
}

std::vector<std::string> ViewIndex::Find(const Query& query) const {
  Search search(*this, query);
  const std::vector<float> bounds = search.Bounds();
  std::vector<uint32_t> waiting(bounds.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  const auto bound_of = [&](uint32_t cluster) { return bounds[cluster]; };
  std::ranges::make_heap(waiting, {}, bound_of);
  while (!waiting.empty() && search.Admits(bounds[waiting.front()])) {
    const size_t begin = cluster_starts_[waiting.front()];
    search.Visit(std::span(entries_).subspan(begin, cluster_starts_[waiting.front() + 1] - begin));
    std::ranges::pop_heap(waiting, {}, bound_of);
    waiting.pop_back();
  }
  return search.Names();
}

}  // namespace sluice
