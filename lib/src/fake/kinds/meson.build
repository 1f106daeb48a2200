fake_sources += files()
