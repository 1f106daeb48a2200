// The kinds that round_trip.cpp knows. A test that generates others writes its own such file.
#pragma once

#include <tuple>

#include "odd_things_example_com_v1.hpp"

using KindsUnderTest = std::tuple<odd_things_example_com::v1::Gadget>;
