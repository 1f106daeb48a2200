check_sources = find_program('check.py')

foreach check : ['modules', 'docs', 'mistakes']
  test(check, check_sources, args: [meson.global_build_root(), check], suite: 'source', timeout: 900)
endforeach

test('site', find_program('site_test.py'), suite: 'source', timeout: 300)

gcc_12 = find_program('g++-12', required: false)
if gcc_12.found()
  test('gcc-12-is-refused', check_sources, suite: 'source', timeout: 300,
    args: [meson.global_build_root(), 'refused', gcc_12.full_path()])
endif
