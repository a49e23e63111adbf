// What a process tells Prometheus at one moment. Label values come from small sets, and are never job ids or paths.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice {

struct Metric {
  enum class Kind : uint8_t { kCounter, kGauge, kHistogram };
  // By the value of the label.
  using Values = std::map<std::string, double>;

  Kind kind = Kind::kGauge;
  std::string_view name;
  std::string_view help;
  std::string_view label;  // Empty for a single series.
  Values values;           // Of a histogram: the sum of what it has observed.
  // Of a histogram: upper bounds that ascend to infinity, each with how many observations were no greater.
  std::vector<std::pair<double, uint64_t>> buckets;
};

template <typename Number>
Metric CounterMetric(std::string_view name, std::string_view help, Number value) {
  return {Metric::Kind::kCounter, name, help, "", {{"", static_cast<double>(value)}}};
}

template <typename Number>
Metric GaugeMetric(std::string_view name, std::string_view help, Number value) {
  return {Metric::Kind::kGauge, name, help, "", {{"", static_cast<double>(value)}}};
}

}  // namespace sluice
