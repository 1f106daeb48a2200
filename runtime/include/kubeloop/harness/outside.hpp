// Puts what an operator calls besides the API server, such as a cloud or a database, under the
// faults of `explore`. Elsewhere the calls just go through.
#pragma once

#include <functional>
#include <kubeloop/harness/cluster.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace kubeloop::fake {

/// Leads to `transport`. A request may fail, be slow, lose its reply or land late, and the operator
/// may die before or after it. GET, HEAD and OPTIONS are taken to change nothing. Timelines call it
/// `name`. It must not be used once the cluster is gone.
std::shared_ptr<RoundTripper> under_faults(Cluster& cluster, std::string name,
                                           std::shared_ptr<RoundTripper> transport);

/// For a transport or an Outside that can refuse a call that is out of date, as by a fencing token.
/// A late call, or that of a leader that is paused and replaced, may then land after newer ones.
/// Otherwise it lands before the next write, since no operator could be right.
void let_calls_overtake(Cluster& cluster, const std::string& name);

namespace harness {
class OutsideLine;
}

namespace detail {

/// One call to a stand-in. It owns all that it needs, since it may outlive its caller.
struct OutsideCall {
  std::string name{};
  bool writes = true;
  /// Exactly one of these is set.
  std::function<void()> act{};
  std::function<Task<>()> act_slowly{};
};

std::shared_ptr<harness::OutsideLine> open_line(Cluster& cluster, std::string name);
Task<> perform(std::shared_ptr<harness::OutsideLine> line, OutsideCall call);
void perform_blocking(harness::OutsideLine& line, OutsideCall call);

/// Text is kept as a string, whatever it is passed as.
template <class Argument>
using Kept = std::conditional_t<std::is_convertible_v<Argument, std::string_view>, std::string,
                                std::decay_t<Argument>>;

template <class Returned>
struct Outcome {
  using Value = std::remove_cvref_t<Returned>;
  static constexpr bool is_task = false;
};
template <class T>
struct Outcome<Task<T>> {
  using Value = T;
  static constexpr bool is_task = true;
};

template <class T, class Work, class... Arguments>
class BoundCall {
  static_assert(std::is_member_function_pointer_v<Work> || std::is_pointer_v<Work> ||
                    std::is_empty_v<Work>,
                "a call to a stand-in may land after its caller is gone, so its lambda can capture "
                "nothing: pass what it needs as further arguments");
  using Returns = Outcome<std::invoke_result_t<Work&, T&, Arguments&...>>;

 public:
  using Value = typename Returns::Value;
  static constexpr bool is_task = Returns::is_task;

  BoundCall(std::shared_ptr<T> object, Work work, Arguments... arguments)
      : object_(std::move(object)), work_(work), arguments_(std::move(arguments)...) {}

  static OutsideCall erased(std::shared_ptr<BoundCall> self, std::string name) {
    OutsideCall call{.name = std::move(name),
                     .writes = !std::is_invocable_v<Work&, const T&, Arguments&...>};
    if constexpr (is_task) {
      call.act_slowly = [self] { return self->act_slowly(); };
    } else {
      call.act = [self] { self->act(); };
    }
    return call;
  }

  static Task<Value> perform_on(std::shared_ptr<harness::OutsideLine> line,
                                std::shared_ptr<BoundCall> self, std::string name) {
    co_await perform(std::move(line), erased(self, std::move(name)));
    co_return self->take();
  }

  Value take() {
    if constexpr (!std::is_void_v<Value>) return std::move(result_).value();
  }

 private:
  decltype(auto) invoke() {
    return std::apply(
        [this](Arguments&... each) -> decltype(auto) {
          return std::invoke(work_, *object_, each...);
        },
        arguments_);
  }
  void act() {
    if constexpr (std::is_void_v<Value>) {
      invoke();
    } else {
      result_.emplace(invoke());
    }
  }
  Task<> act_slowly() {
    if constexpr (std::is_void_v<Value>) {
      co_await invoke();
    } else {
      result_.emplace(co_await invoke());
    }
  }

  std::shared_ptr<T> object_;
  Work work_;
  std::tuple<Arguments...> arguments_;
  std::optional<std::conditional_t<std::is_void_v<Value>, bool, Value>> result_;
};

}  // namespace detail

/// A stand-in for something outside the cluster. Copies share one T, which outlives the operator's
/// crashes.
///
///     fake::Outside<Cloud> cloud(cluster, "cloud");
///     co_await cloud.call("create bucket", &Cloud::create, name);  // in the operator
///     cluster.expect("there is a bucket", cloud->buckets.size() == 1);  // in the test
template <class T>
class Outside {
 public:
  /// Makes the T from the arguments. Timelines call it `name`.
  template <class... Arguments>
    requires std::is_constructible_v<T, Arguments...>
  Outside(Cluster& cluster, std::string name, Arguments&&... arguments)
      : Outside(cluster, std::move(name),
                std::make_shared<T>(std::forward<Arguments>(arguments)...)) {}
  Outside(Cluster& cluster, std::string name, std::shared_ptr<T> object)
      : line_(detail::open_line(cluster, std::move(name))), object_(std::move(object)) {
    if (!object_) throw InvalidArgument("a stand-in cannot be null");
  }

  /// Calls `work` with the T and copies of the arguments, as if across a network. `work` is a
  /// function, a member function or a lambda that captures nothing, and may return a Task. One that
  /// takes a const T only reads. `name` should be the same in every run.
  ///
  /// A fault throws TransportError, and the work may be done all the same, then or later.
  template <class Work, class... Arguments>
  [[nodiscard]] auto call(std::string name, Work work, Arguments&&... arguments) const {
    using Bound = detail::BoundCall<T, Work, detail::Kept<Arguments>...>;
    return Bound::perform_on(line_, bind<Bound>(work, std::forward<Arguments>(arguments)...),
                             std::move(name));
  }

  /// The same for code that cannot await, as inside `blocking`.
  template <class Work, class... Arguments>
  auto call_blocking(std::string name, Work work, Arguments&&... arguments) const {
    using Bound = detail::BoundCall<T, Work, detail::Kept<Arguments>...>;
    static_assert(!Bound::is_task, "work that returns a Task needs call()");
    const auto bound = bind<Bound>(work, std::forward<Arguments>(arguments)...);
    detail::perform_blocking(*line_, Bound::erased(bound, std::move(name)));
    return bound->take();
  }

  /// `->` and `*` are the test's own way to the T, with no faults.
  T* operator->() const { return object_.get(); }
  T& operator*() const { return *object_; }

 private:
  template <class Bound, class Work, class... Arguments>
  [[nodiscard]] std::shared_ptr<Bound> bind(Work work, Arguments&&... arguments) const {
    return std::make_shared<Bound>(object_, work,
                                   detail::Kept<Arguments>(std::forward<Arguments>(arguments))...);
  }

  std::shared_ptr<harness::OutsideLine> line_;
  std::shared_ptr<T> object_;
};

}  // namespace kubeloop::fake
