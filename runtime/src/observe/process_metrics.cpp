#include "observe/process_metrics.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "loop/live_tasks.hpp"

namespace kubeloop::detail {
namespace {

/// The numbers of /proc/self/stat, at the positions that proc(5) gives them.
std::vector<double> process_stat() {
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line, '\0');
  // The second field is the program's name, which may hold anything.
  const std::size_t name_end = line.rfind(')');
  if (name_end == std::string::npos) return {};
  std::istringstream rest(line.substr(name_end + 1));
  std::string state;
  rest >> state;
  std::vector<double> fields(4);
  for (double field = 0; rest >> field;) fields.push_back(field);
  return fields;
}

double boot_time_seconds() {
  std::ifstream file("/proc/stat");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("btime ")) return std::stod(line.substr(line.find(' ')));
  }
  return 0;
}

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
}

}  // namespace

void refresh_heap_metrics([[maybe_unused]] const Metrics& metrics) {
#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();  // Right up to 2 GiB.
#endif
  metrics.gauge("kubeloop_heap_bytes", "Memory that is allocated and not yet freed.")
      .set(static_cast<double>(heap.uordblks + heap.hblkhd));
#endif
}

void refresh_process_metrics(const Metrics& metrics) {
  metrics.gauge("kubeloop_tasks", "Spawned tasks that have not ended, on all loops.")
      .set(static_cast<double>(live_tasks()));
  if (rusage usage{}; getrusage(RUSAGE_SELF, &usage) == 0) {
    const Counter cpu = metrics.counter("process_cpu_seconds_total", "User and system CPU time.");
    cpu.add(std::max(0.0, seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime) - cpu.value()));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    metrics.gauge("process_max_fds", "The limit on open file descriptors.")
        .set(static_cast<double>(limit.rlim_cur));
  }
  std::error_code error;
  if (const std::filesystem::directory_iterator open("/proc/self/fd", error); !error) {
    // One of them is the listing's own.
    metrics.gauge("process_open_fds", "Open file descriptors.")
        .set(static_cast<double>(std::distance(begin(open), end(open)) - 1));
  }

  enum : std::uint8_t { threads = 20, start_ticks = 22, virtual_bytes = 23, resident_pages = 24 };
  const std::vector<double> stat = process_stat();
  if (stat.size() <= resident_pages) return;
  metrics.gauge("process_threads", "Threads of the process.").set(stat[threads]);
  metrics.gauge("process_virtual_memory_bytes", "Address space in use.").set(stat[virtual_bytes]);
  metrics.gauge("process_resident_memory_bytes", "Memory that is resident.")
      .set(stat[resident_pages] * static_cast<double>(sysconf(_SC_PAGESIZE)));
  metrics.gauge("process_start_time_seconds", "When the process started, since the Unix epoch.")
      .set(boot_time_seconds() + (stat[start_ticks] / static_cast<double>(sysconf(_SC_CLK_TCK))));
}

}  // namespace kubeloop::detail
