# Our side of each compiled workload. The driver builds the peer's, which needs PyTorch.
foreach name : ['chain']
  executable(name, 'worker.c', 'workloads' / name + '.c', dependencies: derivc_dep)
endforeach

executable('yaml_events', 'yaml_events.c', dependencies: dependency('yaml-0.1'))
