#pragma once

#include <kubeloop/cache/snapshot.hpp>
#include <kubeloop/controller/detail/declaration.hpp>

namespace kubeloop {

class Context;

/// Finds cached objects by a value of your own. Keep it in a member, for `Context::list`.
template <Object T, class Key = std::string>
class Index {
 public:
  Index() = default;
  Index(std::shared_ptr<detail::SourceSpec> source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}

 private:
  friend class Context;
  std::shared_ptr<detail::SourceSpec> source_;
  std::string name_;
};

namespace detail {
/// Throws InvalidArgument for a handle that `setup` never assigned.
SourceSpec& checked_source(const std::shared_ptr<SourceSpec>& source);
}  // namespace detail

/// A cache that `setup` has declared. Refine it there. To read this very view, where a kind has
/// several or is dynamic, keep it in a member and pass it to the Context.
template <detail::CheckedObject T>
class Source {
 public:
  Source() = default;
  explicit Source(std::shared_ptr<detail::SourceSpec> spec) : spec_(std::move(spec)) {}

  /// Only changes that pass every predicate trigger a reconcile; the cache holds them all. A
  /// deletion, or the start of one, always passes.
  template <std::predicate<const Change<T>&> Predicate>
  Source& when(Predicate predicate) {
    spec().add_predicate([test = std::move(predicate)](const detail::RawChange& raw) {
      return test(Change<T>(raw));
    });
    return *this;
  }

  /// For a noisy source. A key waits until these changes have let it be for `quiet`, but no longer
  /// than `longest` after the first. Whatever else runs the key meanwhile takes them along.
  Source& debounce(Duration quiet, Duration longest) {
    spec().set_debounce({quiet, longest});
    return *this;
  }

  /// `values` gives an object's Key, which is std::string or ObjectKey, or an optional or a
  /// container of them. It must depend on nothing but the object.
  template <class Key = std::string, std::invocable<const T&> Values>
  [[nodiscard]] Index<T, Key> index(Values values) {
    return {spec_, spec().add_index([values](const CacheEntry& entry) {
              const auto object = detail::object_in<T>(&entry);
              std::vector<std::string> found;
              detail::for_each_value(values(*object), [&found](const Key& key) {
                found.push_back(detail::index_value(key));
              });
              return found;
            })};
  }

  /// The cache as it is, for mappers. A reconcile uses the Context, which waits for its own writes.
  [[nodiscard]] Snapshot<T> peek() const { return Snapshot<T>(detail::peek(spec())); }

 private:
  friend class Context;
  [[nodiscard]] detail::SourceSpec& spec() const { return detail::checked_source(spec_); }

  std::shared_ptr<detail::SourceSpec> spec_;
};

/// The cache of a kind of children, as `owns` declares it. `Context::prune` takes no other.
template <detail::CheckedObject T>
class OwnedSource : public Source<T> {
 public:
  using Source<T>::Source;

  /// `when` and `debounce` are those of Source, and keep the type that `prune` needs.
  template <std::predicate<const Change<T>&> Predicate>
  OwnedSource& when(Predicate predicate) {
    Source<T>::when(std::move(predicate));
    return *this;
  }
  OwnedSource& debounce(Duration quiet, Duration longest) {
    Source<T>::debounce(quiet, longest);
    return *this;
  }
};

}  // namespace kubeloop
