unit_sources += files(
)
