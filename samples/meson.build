subdir('kget')
subdir('kwatch')
subdir('pod-counter')
subdir('sample-controller')
