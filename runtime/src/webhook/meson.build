runtime_sources += files(
  'admission_review.cpp',
  'conversion_review.cpp',
  'review.cpp',
  'review_document.cpp',
  'verdict.cpp',
  'webhook_listener.cpp',
  'webhook_service.cpp',
  'webhook_set.cpp',
)
