# Every constant of tutorial.ipynb.
seed: 0
output_folder: ../../build/tutorial
opset: 18
threads: 1

data:
  image_size: 32
  test_share: 0.3

cnn:
  channels: [32, 64, 128]
  epochs: 4
  batch_size: 32
  learning_rate: 0.003

pipeline:
  components: 32
  max_iterations: 500

levels: [none, basic, extended, all]

quantization:
  calibration_samples: 128
  precisions: [int8, fp16]

benchmark:
  batch_sizes: [1, 4, 16, 64]
  seconds: 1

build:
  max_accuracy_drop: 1.0
  time_limit: 30

chart_size: [7, 3.2]
