// What an installed operator is told of the flags that were given here. Throws InvalidArgument.
#pragma once

#include "command/flag_parser.hpp"

namespace kubeloop::detail {

/// Fills `install.args`. The operator elects a leader unless a flag says otherwise.
/// `named_by_file` says that it has no name but its program's.
void prepare_manifests(const FlagParser& parser, Invocation& invocation, bool named_by_file);

/// Fills `chart` and `own_flags`. A flag for which the chart has a value becomes its default.
void prepare_chart(const FlagParser& parser, Invocation& invocation, bool named_by_file);

}  // namespace kubeloop::detail
