// Refuses compilers that are known to build kubeloop programs wrongly.
#pragma once

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
#error GCC 12 and older miscompile temporaries in co_await expressions. Use Clang 19 or GCC 13+.
#endif

#if __cplusplus < 202002L
#error kubeloop needs C++20. Compile with -std=c++20.
#endif
