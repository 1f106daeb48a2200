unit_dependencies += kubeloop_fake_dep
