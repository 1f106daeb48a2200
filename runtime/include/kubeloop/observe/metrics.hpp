// Prometheus metrics. Everything here is safe from any thread, and copies refer to the same thing.
// A default-constructed Counter, Gauge or Histogram records nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <kubeloop/base/duration.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace kubeloop {

namespace detail {
struct MetricSeries;
struct MetricRegistry;
struct MetricScope;
}  // namespace detail

/// Each distinct set is kept until it is removed, so take values from a small range.
using MetricLabels = std::map<std::string, std::string>;

/// A total that only rises.
class Counter {
 public:
  /// Raises the total. Throws InvalidArgument for an amount that is negative or not a number.
  void add(double amount = 1) const;
  /// The total so far, as for a test.
  [[nodiscard]] double value() const;

 private:
  friend class Metrics;
  std::shared_ptr<detail::MetricSeries> series_;
};

/// A value that rises and falls.
class Gauge {
 public:
  /// `set` replaces the value, and `add` changes it by an amount that may be negative.
  void set(double value) const;
  void add(double amount) const;
  /// What a scrape would report now.
  [[nodiscard]] double value() const;

 private:
  friend class Metrics;
  std::shared_ptr<detail::MetricSeries> series_;
};

/// Counts values by bucket.
class Histogram {
 public:
  /// Counts one value. Throws InvalidArgument for a value that is not a number.
  void observe(double value) const;
  /// The same for a time, which is counted in seconds.
  void observe(Duration time) const;
  /// `count` is how many values were observed, and `sum` is their total.
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] double sum() const;

 private:
  friend class Metrics;
  std::shared_ptr<detail::MetricSeries> series_;
};

/// A registry. Asking again for a name and labels gives the same series, at the cost of a look-up.
///
/// A name has one type, and the help and buckets that it was first given. A bad name or label name,
/// a clash of types or buckets, and help that is not one line of text throw InvalidArgument.
class Metrics {
 public:
  /// A new, empty registry. A manager serves only that of `Manager::metrics`.
  Metrics();

  /// `counter` and `gauge` give the series with that name and those labels. A new one starts at 0.
  [[nodiscard]] Counter counter(const std::string& name, const std::string& help,
                                const MetricLabels& labels = {}) const;
  [[nodiscard]] Gauge gauge(const std::string& name, const std::string& help,
                            const MetricLabels& labels = {}) const;
  /// The same for a histogram. `buckets` are rising upper bounds. By default they suit times from 5
  /// ms to 10 s.
  [[nodiscard]] Histogram histogram(const std::string& name, const std::string& help,
                                    const MetricLabels& labels = {},
                                    const std::vector<double>& buckets = {}) const;

  /// Stops reporting a series, such as that of an object that is gone.
  void remove(const std::string& name, const MetricLabels& labels) const;

  /// Calls `refresh` at the start of each `text`, on that thread, for as long as the result is
  /// held. It is for values that are cheaper to read than to follow. It must not call `text` or
  /// `on_scrape`, or drop such a result.
  [[nodiscard]] std::shared_ptr<void> on_scrape(std::function<void()> refresh) const;

  /// In Prometheus' text format, sorted.
  [[nodiscard]] std::string text() const;

  /// For the library's own use: the same registry, which adds these labels to each series.
  [[nodiscard]] Metrics detail_scope(MetricLabels labels) const;
  /// For the library's own use: removes every series that was asked for through such a one.
  void detail_clear_scope() const;

 private:
  [[nodiscard]] MetricLabels scoped(const std::string& name, MetricLabels labels) const;

  std::shared_ptr<detail::MetricRegistry> registry_;
  std::shared_ptr<detail::MetricScope> scope_;
};

}  // namespace kubeloop
