optim: &o {gelu_fusion: yes}
again: *o
quant:
  samples: 10
  nodes_to_exclude: [a, "b"]
  seed: ~
