#include "observe/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <typeinfo>

#include <boost/core/demangle.hpp>

namespace kubeloop::detail {
namespace {

/// For the names of spans and of attributes.
constexpr std::size_t longest_span_name = 256;

/// No id may be zero.
std::uint64_t random_span_id(const Loop& loop) { return std::max<std::uint64_t>(loop.random(), 1); }

}  // namespace

OpenSpan::OpenSpan(std::shared_ptr<Tracer> tracer, Loop loop, const SpanStart& start,
                   const Headers& caller)
    : tracer_(std::move(tracer)),
      loop_(std::move(loop)),
      calendar_offset_(loop_.wall_time().time_since_epoch() - loop_.now().time_since_epoch()) {
  const TraceSettings& settings = tracer_->settings();
  const auto parent = settings.propagates ? read_trace_context(caller) : std::nullopt;
  if (parent) {
    data_.context = *parent;
    data_.parent = parent->span;
    data_.parent_is_remote = true;
  } else {
    data_.context.trace = {random_span_id(loop_), loop_.random()};
  }
  data_.context.sampled = settings.sampler.samples(data_.context.trace, parent);
  begin(start);
}

OpenSpan::OpenSpan(const OpenSpan& parent, const SpanStart& start)
    : tracer_(parent.tracer_),
      loop_(parent.loop_),
      calendar_offset_(parent.calendar_offset_),
      data_{.context = parent.context(), .parent = parent.context().span} {
  begin(start);
}

void OpenSpan::begin(const SpanStart& start) {
  data_.context.span = random_span_id(loop_);
  if (!is_sampled()) return;
  data_.name = span_text(start.name, longest_span_name);
  data_.kind = start.kind;
  data_.start = on_calendar(start.at ? *start.at : loop_.now());
}

WallTime OpenSpan::on_calendar(TimePoint time) const {
  return WallTime(time.time_since_epoch() + calendar_offset_);
}

bool OpenSpan::has_ended() const {
  const std::scoped_lock lock(mutex_);
  return ended_;
}

void OpenSpan::pass_on(Headers& headers) const {
  if (tracer_->settings().propagates) write_trace_context(context(), headers);
}

Logger OpenSpan::named_in(const Logger& log) const {
  if (!is_sampled()) return log;
  return log.with({{"trace_id", context().trace.to_string()},
                   {"span_id", fmt::format("{:016x}", context().span)}});
}

void OpenSpan::set(std::string_view name, AttributeValue value) {
  if (!is_sampled() || name.empty()) return;
  const SpanLimits& limits = tracer_->settings().limits;
  if (auto* text = std::get_if<std::string>(&value)) *text = span_text(*text, limits.characters);
  std::string key = span_text(name, longest_span_name);

  const std::scoped_lock lock(mutex_);
  if (ended_) return;
  auto& attributes = data_.attributes;
  const auto same = std::ranges::find_if(attributes, [&](auto& each) { return each.first == key; });
  if (same != attributes.end()) {
    same->second = std::move(value);
  } else if (attributes.size() < limits.attributes) {
    attributes.emplace_back(std::move(key), std::move(value));
  } else {
    ++data_.dropped_attributes;
  }
}

void OpenSpan::fail(std::string type) {
  set("error.type", std::move(type));
  const std::scoped_lock lock(mutex_);
  data_.failed = true;
}

void OpenSpan::fail(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    if (is_cancellation(error)) return set("kubeloop.cancelled", true);
    fail(boost::core::demangle(typeid(error).name()));
  } catch (...) {
    // OpenTelemetry's word for a failure with no name.
    fail("_OTHER");
  }
}

void OpenSpan::end() {
  std::unique_lock lock(mutex_);
  if (std::exchange(ended_, true) || !is_sampled()) return;
  data_.end = on_calendar(loop_.now());
  std::string bytes = encode_span(data_);
  data_.attributes.clear();
  lock.unlock();
  tracer_->queue().push(std::move(bytes));
}

}  // namespace kubeloop::detail
