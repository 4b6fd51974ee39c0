examples = []
foreach name : ['classifier', 'convnet', 'finetune', 'per_sample', 'rotation', 'transformer']
  examples += executable(
    name,
    name + '.c',
    dependencies: [derivc_dep, cc.find_library('m', required: false)],
  )
endforeach
