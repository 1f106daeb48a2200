#pragma once

#include <array>
#include <cstddef>

#include <boost/container_hash/hash.hpp>
#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/member.hpp>
#include <boost/multi_index/sequenced_index.hpp>
#include <boost/multi_index_container.hpp>

namespace kubeloop::detail {

/// Stands for a text of any length.
using KeyDigest = std::array<unsigned char, 16>;

/// Forgets its least recently used value when it has more than `Capacity`.
template <class Value, std::size_t Capacity>
class RecentlyUsed {
 public:
  /// The value, made if there is none. It is valid until the next call.
  Value& use(const KeyDigest& key) {
    const auto place = entries_.push_back({.key = key}).first;
    entries_.relocate(entries_.end(), place);
    if (entries_.size() > Capacity) entries_.pop_front();
    return place->value;
  }

  /// Goes from the least recently used, and stops at the first value that still matters.
  template <class IsSpent>
  void forget_while(const IsSpent& is_spent) {
    while (!entries_.empty() && is_spent(entries_.front().value)) entries_.pop_front();
  }

 private:
  struct Entry {
    KeyDigest key{};
    mutable Value value{};
  };
  using ByKey =
      boost::multi_index::hashed_unique<boost::multi_index::member<Entry, KeyDigest, &Entry::key>>;

  boost::multi_index_container<
      Entry, boost::multi_index::indexed_by<boost::multi_index::sequenced<>, ByKey>>
      entries_;
};

}  // namespace kubeloop::detail
