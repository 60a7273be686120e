# The settings of this study. Every value below is its default, so any line can be removed.
# After a change, `dvc repro` redoes only what the change affects.

# Add one with `evimood add NAME PATH --format F`. Relative paths start at this folder.
corpora:
  interviews-en:
    format: table
    path: pipeline/evimood/study/demo/interviews-en.csv
    scale: phq8
    participant_only: true
  diaries-es:
    format: table
    path: pipeline/evimood/study/demo/diaries-es.csv
  posts-zh:
    format: table
    path: pipeline/evimood/study/demo/posts-zh.csv
  letters-de:
    format: table
    path: pipeline/evimood/study/demo/letters-de.csv

features:
  voice:
    speech_threshold: 0.5  # Silero's probability from which sound counts as speech
    min_speech_seconds: 0.25  # shorter speech is dropped
    min_silence_seconds: 0.1  # a shorter pause stays within its stretch of speech
  face:
    frames_per_second: 15  # a slower video gives all its frames
  appearance:
    frames_per_second: 5
    model: timm/resnet50.a1_in1k  # ImageNet-trained; or another repository, folder or file
    pixels: 112  # the side of the aligned face crop
    architecture: torchvision  # or caffe, the original layout, as in VGGFace2's models
    channels: rgb  # or bgr
    mean:  # three numbers on the scale 0 to 255; by default, the model's own
    deviation:
    keep_crops: false  # true writes face images to features/ and the store
  transcription:  # for corpora with `transcribe: true`
    model: whisper-small  # or whisper-large-v3-turbo, whisper-tiny, or a model's folder

severity:
  corpora: [interviews-en] # each is trained and tested by itself
  modalities: [voice, face, appearance, text]  # of these, each corpus uses those it has
  seeds: [0]
  folds: 5  # of cross-validation by subject, for a corpus with no split of its own
  repeats: 1  # of that cross-validation
  inner_folds: 4  # of the training subjects; one network for each
  coverage: 0.9  # the share of scores that an interval should hold
  segments:
    steps_per_second: 5  # the clock that the modalities are pooled onto
    seconds: 12.8  # for text, a step is a sentence
    train: random  # or a number of evenly spaced segments to draw from
    test: 10  # evenly spaced segments, whose predictions are averaged
  network:
    width: 64
    layers: 1  # of the temporal encoder
    heads: 4
    wavelet_levels: 3
    dropout: 0.1
    embedding_components: 128  # kept of appearance and of text
  training:
    updates: 200
    batch_size: 16
    learning_rate: 0.001
    burn_in: 0.2  # the share of updates over which squared error gives way to the evidential loss
    oversampling: 0.5  # of rare, severe scores: 0 is none, 1 evens them out
    loss:  # the paper's weights
      alignment: 1.0
      reconstruction: 0.001
      orthogonality: 0.05
      auxiliary: 0.2
      evidence_penalty: 0.0001
  fine_tuning:  # of the appearance backbone, once for each network; it wants a GPU
    enabled: false  # needs features.appearance.keep_crops
    updates: 500
    batch_size: 64
    learning_rate: 0.0001
    oversampling: 0.5

sequential:
  orders:     # a name for each list of corpora, learned first to last
    main: [interviews-en, diaries-es, posts-zh, letters-de]
  seeds: [0]  # each also draws its own held-out subjects
  test_share: 0.3  # of subjects, for a corpus with no split of its own
  shrinkage: 3.0  # of the method `evimood`, in mean variances of an embedding
  classifier:  # of udil-dd, fine-tune and pooled
    width: 128
    epochs: 30
    batch_size: 64
    learning_rate: 0.001
    annealing_epochs: 10  # over which the penalty on misleading evidence comes in
  alignment:  # of udil-dd
    weight: 0.4  # of the MMD loss
    divergence: jensen-shannon  # or symmetric-kl
    negative_sensitivity: 0.0  # a class's threshold is its mean divergence plus this many deviations
    positive_sensitivity: 0.0
    certain_share: 0.8  # of each class; the less certain rest is not aligned

runtime:  # none of this changes a cache key
  workers: auto  # one for each core, as far as memory allows
  device: auto  # or cpu, cuda, mps
  store: .evimood/store  # where costly results are kept; studies can share one
  weights:  # a folder of pretrained weights; by default, the user's cache
