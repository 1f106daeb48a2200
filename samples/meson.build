subdir('kget')
