#include "command/chart_command.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/descriptor.hpp"
#include "chart/chart.hpp"

namespace kubeloop::detail {
namespace {

constexpr unsigned most_seconds_of_trial = 60;

/// What `compute` gives in a child process, whose output is dropped. Nothing if it does not return.
std::optional<std::uint64_t> computed_apart(const std::function<std::uint64_t()>& compute) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::system_category(), "cannot make a pipe");
  }
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error(errno, std::system_category(), "cannot start a process");
  std::uint64_t result = 0;
  if (child == 0) {
    // What the program would clean up at its exit is still the parent's.
    std::atexit([] { std::_Exit(1); });
    const Descriptor nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
    for (const int output : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere.get(), output);
    ::alarm(most_seconds_of_trial);
    try {
      result = compute();
    } catch (...) {
      std::_Exit(1);
    }
    std::_Exit(::write(writing.get(), &result, sizeof result) < 0 ? 1 : 0);
  }
  writing = Descriptor();
  const bool answered = TEMP_FAILURE_RETRY(::read(reading.get(), &result, sizeof result)) > 0;
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  return answered ? std::optional(result) : std::nullopt;
}

}  // namespace

void write_chart(const Invocation& invocation, const std::function<void(Manager&)>& configure) {
  const auto shape_after = [&](const std::function<void()>& trial) {
    return computed_apart([&] {
      trial();
      Manager manager(invocation.manager);
      configure(manager);
      return chart::shape_of(manager, invocation.chart);
    });
  };
  const auto usual = invocation.own_flags.empty() ? std::nullopt : shape_after([] {});
  chart::ChartSource source = invocation.chart;
  for (const OwnFlag& flag : invocation.own_flags) {
    chart::ChartFlag& value = source.flags.emplace_back(flag.value);
    for (const auto& trial : flag.trials) {
      if (value.fixed || !usual) break;
      // A value that the operator refuses tells nothing.
      value.fixed = shape_after(trial).value_or(*usual) != *usual;
    }
    if (!value.fixed) continue;
    source.install.args.insert(source.install.args.end(), flag.arguments.begin(),
                               flag.arguments.end());
  }
  Manager manager(invocation.manager);
  configure(manager);
  chart::write_chart_folder(invocation.chart_folder, chart::chart_for(manager, source));
}

}  // namespace kubeloop::detail
