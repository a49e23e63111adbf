// Turns plain structs (plans, connector state, receipts) into the bytes that messages and the journal carry.
//
// A struct lists its members:
//   static auto Fields(auto& self) { return std::tie(self.path, self.size); }
// The member count is stored, so a member added at the end reads as its default from older bytes. Never remove or
// reorder the members of a stored struct, nor the alternatives of a stored variant.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace sluice {

template <typename T>
concept HasFields = requires(T& value) { T::Fields(value); };

template <typename T>
concept PlainBits = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, __int128>;

class Encoder {
 public:
  template <PlainBits T>
  void Put(T value) {
    PutBytes(&value, sizeof(value));
  }
  void Put(const std::string& value);
  void Put(std::monostate /*value*/) {}
  template <typename T>
  void Put(const std::vector<T>& values) {
    PutCount(values.size());
    for (const T& value : values) Put(value);
  }
  template <typename K, typename V>
  void Put(const std::map<K, V>& values) {
    PutCount(values.size());
    for (const auto& entry : values) Put(entry);
  }
  template <typename A, typename B>
  void Put(const std::pair<A, B>& value) {
    Put(value.first);
    Put(value.second);
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) Put(*value);
  }
  template <typename T>
  void Put(const std::shared_ptr<const T>& value) {
    Put(value != nullptr);
    if (value) Put(*value);
  }
  template <typename... T>
  void Put(const std::variant<T...>& value) {
    Put(static_cast<uint8_t>(value.index()));
    std::visit([this](const auto& held) { this->Put(held); }, value);
  }
  template <HasFields T>
  void Put(const T& value) {
    std::apply(
        [this](const auto&... field) {
          this->Put(static_cast<uint8_t>(sizeof...(field)));
          (this->Put(field), ...);
        },
        T::Fields(value));
  }

  std::string Take() { return std::move(bytes_); }

 private:
  void PutBytes(const void* data, size_t size);
  void PutCount(size_t count);

  std::string bytes_;
};

// Safe on any bytes: damage throws an Error.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  template <PlainBits T>
  void Get(T& value) {
    GetBytes(&value, sizeof(value));
  }
  void Get(bool& value);
  void Get(std::string& value);
  void Get(std::monostate& /*value*/) {}
  template <typename T>
  void Get(std::vector<T>& values) {
    values.clear();
    for (size_t left = GetCount(); left > 0; --left) values.push_back(Next<T>());
  }
  template <typename K, typename V>
  void Get(std::map<K, V>& values) {
    values.clear();
    for (size_t left = GetCount(); left > 0; --left) values.insert(Next<std::pair<K, V>>());
  }
  template <typename A, typename B>
  void Get(std::pair<A, B>& value) {
    Get(value.first);
    Get(value.second);
  }
  template <typename T>
  void Get(std::optional<T>& value) {
    value.reset();
    if (Next<bool>()) Get(value.emplace());
  }
  template <typename T>
  void Get(std::shared_ptr<const T>& value) {
    value = Next<bool>() ? std::make_shared<const T>(Next<T>()) : nullptr;
  }
  template <typename... T>
  void Get(std::variant<T...>& value) {
    const auto wanted = Next<uint8_t>();
    uint8_t index = 0;
    if (!((index++ == wanted && (this->Get(value.template emplace<T>()), true)) || ...)) Damaged();
  }
  template <HasFields T>
  void Get(T& value) {
    auto stored = Next<uint8_t>();
    if (++depth_ > kMaxDepth) Damaged();
    std::apply([&](auto&... field) { ((stored > 0 && (this->Get(field), --stored, true)), ...); }, T::Fields(value));
    if (stored > 0) Damaged();
    --depth_;
  }

  template <typename T>
  T Next() {
    T value{};
    Get(value);
    return value;
  }

  void ExpectEnd() const;

 private:
  static constexpr int kMaxDepth = 2000;

  [[noreturn]] static void Damaged();
  void GetBytes(void* data, size_t size);
  size_t GetCount();

  std::string_view rest_;
  int depth_ = 0;
};

template <typename T>
std::string Encode(const T& value) {
  Encoder encoder;
  encoder.Put(value);
  return encoder.Take();
}

template <typename T>
T Decode(std::string_view bytes) {
  Decoder decoder(bytes);
  T value = decoder.Next<T>();
  decoder.ExpectEnd();
  return value;
}

}  // namespace sluice
