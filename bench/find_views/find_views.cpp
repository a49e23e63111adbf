// Times the search of `sluice views find` against a scan of all views, on a made-up catalog: find_views [VIEWS]
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "common/base/error.h"
#include "common/net/system.h"
#include "master/catalog/view_index.h"

namespace sluice {
namespace {

constexpr size_t kVocabulary = 20'000;
constexpr size_t kTopicWords = 40;
constexpr size_t kQueries = 300;

// Each view is about one topic. A word comes from that topic's own words, or else from the whole vocabulary, in which
// a few words are very common.
class Author {
 public:
  Author(size_t topics, double topic_share) : random_(topics), topics_(topics), is_topical_(topic_share) {
    for (std::vector<size_t>& words : topics_) {
      while (words.size() < kTopicWords) words.push_back(random_() % kVocabulary);
    }
  }

  size_t Topic() { return random_() % topics_.size(); }

  std::string Words(size_t topic, size_t count, char separator) {
    std::string text;
    for (size_t i = 0; i < count; ++i) {
      const size_t word = is_topical_(random_) ? topics_[topic][Zipf(kTopicWords)] : Zipf(kVocabulary);
      text += Format("w{}{}", word, separator);
    }
    return text;
  }

  View NewView(size_t number) {
    const size_t topic = Topic();
    View view{.name = Format("{}{}", Words(topic, 2, '_'), number), .description = Words(topic, 8, ' ')};
    for (size_t left = 4 + random_() % 12; left > 0; --left) view.columns.emplace_back(Words(topic, 1, '_'), "text");
    return view;
  }

 private:
  size_t Zipf(size_t count) {
    return static_cast<size_t>(std::pow(count, std::uniform_real_distribution<>()(random_))) - 1;
  }

  std::mt19937_64 random_;
  std::vector<std::vector<size_t>> topics_;
  std::bernoulli_distribution is_topical_;
};

void Measure(size_t view_count, size_t topics, double topic_share) {
  Author author(topics, topic_share);
  std::vector<View> views;
  while (views.size() < view_count) views.push_back(author.NewView(views.size()));
  const double started = SteadySeconds();
  ViewIndex index(views);
  index.Cluster();
  const double build_seconds = SteadySeconds() - started;

  double scan_seconds = 0;
  double find_seconds = 0;
  double wanted = 0;
  double found = 0;
  for (size_t number = 0; number < kQueries; ++number) {
    const ViewIndex::Query query{author.Words(author.Topic(), 1 + number % 3, ' ')};
    const double before = SteadySeconds();
    const std::vector<std::string> scanned = index.Scan(query);
    const double between = SteadySeconds();
    const std::vector<std::string> names = index.Find(query);
    find_seconds += SteadySeconds() - between;
    scan_seconds += between - before;
    wanted += static_cast<double>(scanned.size());
    for (const std::string& name : scanned) found += static_cast<double>(std::ranges::count(names, name));
  }
  fmt::print("| {} | {:.0f}% | {:.1f} | {:.3f} | {:.3f} | {:.1f}x | {:.1f}% |\n", topics, 100 * topic_share,
             build_seconds, 1e3 * scan_seconds / kQueries, 1e3 * find_seconds / kQueries, scan_seconds / find_seconds,
             100 * found / wanted);
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  const size_t views = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 100'000;
  fmt::print("| topics | words on topic | index s | scan ms | find ms | gain | of the scan's top ten |\n");
  fmt::print("|---|---|---|---|---|---|---|\n");
  sluice::Measure(views, 200, 0.7);
  sluice::Measure(views, 5000, 0.7);
  sluice::Measure(views, 1, 0);
}
