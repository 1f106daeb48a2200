#pragma once

#include <kubeloop/loop/task.hpp>
#include <memory>
#include <utility>

#include <boost/asio/execution.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>

namespace kubeloop::detail {

/// Another executor, and a tag for the tasks that are spawned on it. The tasks that they spawn
/// inherit it. Asio resumes a coroutine through its executor whatever it awaited, and each such
/// resumption is a call of `tag.resume(function)`.
template <class Tag>
class TaggedExecutor {
 public:
  TaggedExecutor(Executor inner, std::shared_ptr<const Tag> tag) noexcept
      : inner_(std::move(inner)), tag_(std::move(tag)) {}

  [[nodiscard]] const Executor& inner() const { return inner_; }
  [[nodiscard]] const Tag& tag() const { return *tag_; }

  template <class Function>
  void execute(Function function) const {
    inner_.execute([tag = tag_, resume = std::move(function)]() mutable { tag->resume(resume); });
  }

  template <class Property>
    requires boost::asio::can_query_v<const Executor&, Property>
  [[nodiscard]] decltype(auto) query(const Property& property) const {
    return boost::asio::query(inner_, property);
  }
  template <class Property>
    requires boost::asio::can_require_v<const Executor&, Property>
  [[nodiscard]] TaggedExecutor require(const Property& property) const {
    return {boost::asio::require(inner_, property), tag_};
  }
  template <class Property>
    requires boost::asio::can_prefer_v<const Executor&, Property>
  [[nodiscard]] TaggedExecutor prefer(const Property& property) const {
    return {boost::asio::prefer(inner_, property), tag_};
  }

  bool operator==(const TaggedExecutor& other) const noexcept {
    return inner_ == other.inner_ && tag_ == other.tag_;
  }

 private:
  Executor inner_;
  std::shared_ptr<const Tag> tag_;
};

}  // namespace kubeloop::detail
