// K-means++ over sparse vectors of length 1, where the distance follows from the cosine.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sluice {

struct Component {
  uint32_t axis = 0;
  float weight = 0;
};

using SparseVector = std::span<const Component>;

// For each point, its cluster: a number below `clusters`. The same arguments give the same result.
std::vector<uint32_t> ClusterPoints(std::span<const SparseVector> points, size_t axes, size_t clusters);

}  // namespace sluice
