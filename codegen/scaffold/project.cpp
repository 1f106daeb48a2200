#include "project.hpp"

#include "templates.hpp"

namespace kubeloop::scaffold {
namespace {

TemplateValues build_commands(BuildSystem build_system) {
  if (build_system == BuildSystem::cmake) {
    return {{"build_packages", "cmake"},
            {"configure", "cmake -B build -G Ninja"},
            {"for_prefix", "-DCMAKE_PREFIX_PATH=PREFIX"},
            {"for_release", "-DCMAKE_BUILD_TYPE=Release"},
            {"configure_release", "cmake -B build/release -G Ninja -DCMAKE_BUILD_TYPE=Release"},
            {"compile", "cmake --build build"},
            {"compile_release", "cmake --build build/release"},
            {"test", "ctest --test-dir build --output-on-failure"}};
  }
  return {{"build_packages", "meson"},
          {"configure", "meson setup build"},
          {"for_prefix", "--pkg-config-path PREFIX/lib/pkgconfig"},
          {"for_release", "--buildtype=release"},
          {"configure_release", "meson setup build/release --buildtype=release"},
          {"compile", "meson compile -C build"},
          {"compile_release", "meson compile -C build/release"},
          {"test", "meson test -C build --print-errorlogs"}};
}

}  // namespace

Files project_files(const ProjectNames& names, BuildSystem build_system) {
  TemplateValues values = values_of(names);
  values.merge(build_commands(build_system));

  Files files{{".dockerignore", "build/\n"}, {".gitignore", "/build/\n"}};
  const char* build_file = build_system == BuildSystem::cmake ? "CMakeLists.txt" : "meson.build";
  for (const std::filesystem::path path :
       {build_file, "Containerfile", "README.md", "example.yaml", "pch/libraries.hpp",
        "src/api.hpp", "src/main.cpp", "src/reconciler.hpp", "test/reconciler_test.cpp"}) {
    files.emplace(path.string(), filled_template(path.filename().string(), values));
  }
  return files;
}

}  // namespace kubeloop::scaffold
