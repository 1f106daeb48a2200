// Your own spans, in the trace of the reconcile or the webhook that runs them. docs/tracing.md says
// how to turn tracing on. While it is off, all of this does nothing.
#pragma once

#include <concepts>
#include <cstdint>
#include <kubeloop/loop/task.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace kubeloop {

namespace detail {
class OpenSpan;
using AttributeValue = std::variant<std::string, std::int64_t, double, bool>;

Task<> run_traced(std::string name, Task<> task);
}  // namespace detail

/// One timed step of a trace. Copies refer to the same span, and are safe from any thread. A
/// default-constructed one records nothing.
class Span {
 public:
  /// Adds an attribute, or replaces the one of that name. After the span's end it does nothing.
  /// Whoever reads the traces sees the value, so give no secret.
  void set(std::string_view name, std::string_view text) const { keep(name, std::string(text)); }
  /// The same for a number or a bool.
  template <class Number>
    requires std::integral<Number> || std::floating_point<Number>
  void set(std::string_view name, Number number) const {
    if constexpr (std::same_as<Number, bool>) {
      keep(name, number);
    } else if constexpr (std::integral<Number>) {
      keep(name, static_cast<std::int64_t>(number));
    } else {
      keep(name, static_cast<double>(number));
    }
  }

  /// The value of a W3C `traceparent` header, with which a client of your own passes the trace on.
  /// Empty if there is none to pass on.
  [[nodiscard]] std::string traceparent() const;

 private:
  friend Task<Span> this_span();
  void keep(std::string_view name, detail::AttributeValue value) const;

  std::shared_ptr<detail::OpenSpan> span_;
};

/// The innermost span that the calling task runs in.
Task<Span> this_span();

/// Runs `task` in a new span, and gives its result. Its requests and further spans are the new
/// span's children. In a manager's or an object's task, which has no span, this starts a trace.
///
///     co_await traced("back up", back_up(database, context));
///
/// An exception marks the span as failed, by its type and not its message. Tools group spans by
/// `name`, so put what varies in attributes.
template <class T>
Task<T> traced(std::string name, Task<T> task) {
  return detail::wrapped(std::move(task), [kept = std::move(name)](Task<> inner) mutable {
    return detail::run_traced(std::move(kept), std::move(inner));
  });
}

}  // namespace kubeloop
