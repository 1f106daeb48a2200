#pragma once

#include <map>

#include "controller/reconcile_report.hpp"

namespace kubeloop::detail {

/// By resourceVersion.
using AwaitedEchoes = std::multimap<std::string, Echo, std::less<>>;

AwaitedEchoes await_echoes(const std::vector<Echo>& echoes);

/// Whether the trigger is one of these writes coming back, with no news in it. An echo that has
/// come is removed either way.
bool take_echo(AwaitedEchoes& echoes, const Trigger& reason);

}  // namespace kubeloop::detail
