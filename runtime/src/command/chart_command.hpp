#pragma once

#include "command/command_line.hpp"

namespace kubeloop::detail {

/// Does what `OPERATOR chart` is asked to. Throws InvalidArgument, and Error if it cannot write.
///
/// `configure` may do anything with the operator's own flags. To learn which of them change the
/// objects, it is first called with other values, each time in a process of its own: it is written
/// to be called once, and may exit.
void write_chart(const Invocation& invocation, const std::function<void(Manager&)>& configure);

}  // namespace kubeloop::detail
