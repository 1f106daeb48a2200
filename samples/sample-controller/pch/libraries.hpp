// Precompiled, which halves the time to rebuild after a change to the reconciler.
#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/operator.hpp>
