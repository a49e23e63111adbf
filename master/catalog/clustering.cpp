#include "master/catalog/clustering.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace sluice {
namespace {

// The centres are learnt from a sample, so that only the last assignment looks at every point.
constexpr size_t kSamplePointsPerCluster = 24;
constexpr int kRounds = 4;

using Centre = std::vector<Component>;

// Each next centre is a point drawn in proportion to its squared distance from the nearest centre so far.
std::vector<Centre> SeedCentres(std::span<const SparseVector> points, size_t axes, size_t clusters,
                                std::mt19937_64& random) {
  std::vector<Centre> centres;
  std::vector<double> distances(points.size(), 2);
  std::vector<float> newest(axes);
  while (centres.size() < clusters && std::reduce(distances.begin(), distances.end()) > 0) {
    const SparseVector drawn = points[std::discrete_distribution<size_t>(distances.begin(), distances.end())(random)];
    centres.emplace_back(drawn.begin(), drawn.end());
    for (const Component& part : drawn) newest[part.axis] = part.weight;
    for (size_t point = 0; point < points.size(); ++point) {
      double cosine = 0;
      for (const Component& part : points[point]) cosine += part.weight * newest[part.axis];
      distances[point] = std::clamp(2 - 2 * cosine, 0.0, distances[point]);
    }
    for (const Component& part : drawn) newest[part.axis] = 0;
  }
  return centres;
}

std::vector<uint32_t> NearestCentres(std::span<const SparseVector> points, size_t axes,
                                     const std::vector<Centre>& centres) {
  std::vector<std::vector<std::pair<uint32_t, float>>> centres_by_axis(axes);
  for (uint32_t centre = 0; centre < centres.size(); ++centre) {
    for (const Component& part : centres[centre]) centres_by_axis[part.axis].emplace_back(centre, part.weight);
  }
  std::vector<uint32_t> nearest;
  std::vector<float> cosines;
  for (const SparseVector point : points) {
    cosines.assign(centres.size(), 0);
    for (const Component& part : point) {
      for (const auto& [centre, weight] : centres_by_axis[part.axis]) cosines[centre] += weight * part.weight;
    }
    nearest.push_back(static_cast<uint32_t>(std::ranges::max_element(cosines) - cosines.begin()));
  }
  return nearest;
}

// Adds up the parts of each axis, and scales the sum to length 1.
Centre DirectionOf(std::vector<Component> parts) {
  std::ranges::stable_sort(parts, {}, &Component::axis);
  Centre centre;
  for (const Component& part : parts) {
    if (centre.empty() || centre.back().axis != part.axis) centre.push_back({part.axis, 0});
    centre.back().weight += part.weight;
  }
  float squares = 0;
  for (const Component& part : centre) squares += part.weight * part.weight;
  for (Component& part : centre) part.weight /= std::sqrt(squares);
  return centre;
}

void MoveCentres(std::span<const SparseVector> points, size_t axes, std::vector<Centre>& centres) {
  const std::vector<uint32_t> nearest = NearestCentres(points, axes, centres);
  std::vector<std::vector<Component>> parts(centres.size());
  for (size_t point = 0; point < points.size(); ++point) {
    std::ranges::copy(points[point], std::back_inserter(parts[nearest[point]]));
  }
  for (size_t centre = 0; centre < centres.size(); ++centre) {
    if (!parts[centre].empty()) centres[centre] = DirectionOf(std::move(parts[centre]));
  }
}

}  // namespace

std::vector<uint32_t> ClusterPoints(std::span<const SparseVector> points, size_t axes, size_t clusters) {
  std::mt19937_64 random(points.size());
  std::vector<SparseVector> sample;
  std::sample(points.begin(), points.end(), std::back_inserter(sample), clusters * kSamplePointsPerCluster, random);
  std::vector<Centre> centres = SeedCentres(sample, axes, clusters, random);
  for (int round = 0; round < kRounds; ++round) MoveCentres(sample, axes, centres);
  return NearestCentres(points, axes, centres);
}

}  // namespace sluice
