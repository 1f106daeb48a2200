subdir('kget')
subdir('kwatch')
subdir('pod-counter')
