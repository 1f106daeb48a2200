#pragma once

#include <sys/types.h>

#include <chrono>
#include <kubeloop/config/cluster_config.hpp>

#include "base/descriptor.hpp"

namespace kubeloop::detail {

/// One run of an exec plugin. Its standard error is this process's. Calls block, so they belong off
/// the loop. Failures are CredentialErrors that leave it to the caller to name the plugin.
class PluginProcess {
 public:
  /// `environment` is all that the plugin gets. Only an interactive one can read standard input.
  PluginProcess(const ExecPlugin& plugin, const std::string& executable,
                const Environment& environment, bool interactive);
  PluginProcess(const PluginProcess&) = delete;
  PluginProcess& operator=(const PluginProcess&) = delete;
  /// Ends the plugin if it still runs, within a tenth of a second.
  ~PluginProcess();

  /// True if the plugin has ended, and succeeded, by the end of `patience`.
  bool wait(std::chrono::milliseconds patience);
  [[nodiscard]] const std::string& output() const { return output_; }

 private:
  void read_output();
  bool reap(int flags);

  pid_t pid_ = 0;
  bool own_group_ = false;
  std::optional<int> status_;
  Descriptor pipe_;
  std::string output_;
};

/// The file that `plugin.command` means. Throws CredentialError with the plugin's install hint.
std::string find_plugin_executable(const ExecPlugin& plugin, const Environment& environment);

}  // namespace kubeloop::detail
