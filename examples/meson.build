examples = []
foreach name : ['classifier', 'convnet', 'finetune', 'per_sample', 'rotation', 'transformer']
  examples += executable(name, name + '.c', dependencies: derivc_dep)
endforeach
