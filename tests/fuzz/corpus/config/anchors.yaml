optim: &o {gelu_fusion: yes}
export: *o
quant:
  samples: 10
  nodes_to_exclude: [a, "b"]
  seed: ~
inputs: {dims: {N: 1}, mean: [1, 2, 3]}
