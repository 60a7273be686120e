# The settings of this study. Every value below is its default, so any line can be removed.
# After a change, `dvc repro` redoes only what the change affects.

# Add one with `evimood add NAME PATH --format F`. Relative paths start at this folder.
corpora:
  interviews-en:
    format: table
    path: pipeline/evimood/study/demo/interviews-en.csv
    scale: phq8
    participant_only: true
  trial-en:
    format: table
    path: pipeline/evimood/study/demo/trial-en.csv
    scale: phq9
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
  speech:
    model:  # off unless named: a wav2vec 2.0, WavLM, HuBERT or Whisper model, as in openai/whisper-base
    layer: middle  # or last, or its number, from 1
  face:
    frames_per_second: 15  # a slower video gives all its frames
  appearance:
    frames_per_second: 5  # at most that of `face`
    model: timm/resnet50.a1_in1k  # ImageNet-trained; or another repository, folder or file
    pixels: 112  # the side of the aligned face crop
    architecture: torchvision  # or caffe, the original layout, as in VGGFace2's models
    channels: rgb  # or bgr
    mean:  # three numbers on the scale 0 to 255; by default, the model's own
    deviation:  # likewise
    keep_crops: false  # true writes face images to features/ and the store
  text:
    model: google-bert/bert-base-multilingual-cased  # or any Hugging Face encoder or folder; we advise sentence-transformers/paraphrase-multilingual-mpnet-base-v2
    precision: fp32  # or mixed, which is mostly int8: nearly the same, and faster on a CPU
    keep_tokens: false  # true writes the words, as token ids, to features/ and the store
  transcription:  # for corpora with `transcribe: true`
    model: whisper-small  # or whisper-large-v3-turbo, whisper-tiny, or a model's folder
  plugins: {}  # your own kinds, as in level: {extractor: "my_lab.level:Level", settings: {}}

severity:
  preset: default  # or paper: the published settings, wherever a value below is its default
  corpora: [interviews-en, trial-en] # each is trained and tested by itself
  transfers: {}  # train on one corpus and test on another, as in a-to-b: {train: a, test: b}
  modalities: all  # or some, such as [voice, text]; of these, each corpus uses those it has
  methods: {}  # your own, as in svr: {estimator: "sklearn.svm:SVR", settings: {C: 1.0}}
  seeds: [0]  # everything is trained again for each
  folds: 5  # of cross-validation by subject, for a corpus with no split of its own
  repeats: 1  # of that cross-validation
  inner_folds: 4  # of the training subjects; one network for each
  coverage: 0.9  # the share of scores that an interval should hold
  ablations: []  # all, or some such as [no-gate, entangled]: Tables IV to VI
  sweeps: []  # all, or some of auxiliary, orthogonality, width and wavelet_levels
  interval_methods: []  # all, or some of nll, qr, cqr, chr, cdp and cdp-acc: Table III
  missing_rates: false  # true also tests with up to 90% of the input removed
  leave_site_out: false  # true also tests on each `site`, after training on the others
  segments:
    steps_per_second: 5  # the clock that the modalities are pooled onto
    seconds: 12.8  # each step of text counts as one of the clock
    train: random  # or a number of evenly spaced segments to draw from
    test: 10  # evenly spaced segments, whose predictions are averaged
    text: sentences  # or answers: what one step of text is; the blend always takes answers
  network:
    width: 64  # of every layer
    layers: 1  # of the temporal encoder
    heads: 4  # of attention; they must divide the width
    wavelet_levels: 3  # 0 leaves out the frequency refinement
    dropout: 0.1  # after attention and after each feed-forward layer
    embedding_components: 128  # kept of each embedding, such as text
    experts: mixed  # or cnn, transformer, reversed, one
    gate: true  # false gives every frequency band its expert in full
    branches: all  # or shared, private, single, entangled
    fusion: evidence  # or mean
    output: evidential  # ablations and interval methods set gaussian, quantiles or point
  training:
    updates: 200  # of the weights, for each network
    epochs:  # if given, it decides the number of updates
    batch_size: 16  # segments
    learning_rate: 0.001  # of Adam
    burn_in: 0.2  # the share of updates over which squared error gives way to the evidential loss
    oversampling: 0.5  # of rare, severe scores: 0 is none, 1 evens them out; the blend never oversamples
    checkpoint: likelihood  # or error: what picks it on validation subjects; the blend always takes error
    loss:  # the paper's weights
      alignment: 1.0  # of the shared parts (CMD)
      reconstruction: 0.001  # of the pooled features from their two parts
      orthogonality: 0.05  # between shared and private parts
      auxiliary: 0.2  # of each branch's own loss
      evidence_penalty: 0.0001  # on evidence for a wrong estimate
  fine_tuning:  # of the appearance backbone, once for each network; it wants a GPU
    enabled: false  # needs features.appearance.keep_crops
    updates: 500  # of the backbone's weights
    batch_size: 64  # face crops
    learning_rate: 0.0001  # of Adam
    oversampling: 0.5  # as above

sequential:
  preset: default  # or paper: its four orders, sample rules and comparisons
  orders:     # a name for each list of corpora, learned first to last
    main: [interviews-en, diaries-es, posts-zh, letters-de]
  modalities: [text]  # of these, each corpus uses those it has; voice, face and appearance too
  methods: {}  # your own, as in sgd: {estimator: "sklearn.linear_model:SGDClassifier"}
  by_recording: []  # corpora in which each recording is a sample, not each visit
  seeds: [0]  # each also draws its own held-out subjects
  test_share: 0.3  # of subjects, for a corpus with no split of its own
  trials: 4  # the settings that each method tries on validation subjects
  comparisons: []  # all, or some of summed, unprotected, dil-mdd, replay, generative-replay, ewc, lwf
  ablations: []  # all, or some of fixed-thresholds, global-threshold and trade-off
  top_layers: 0  # above 0, UDIL-DD is also run training this many of the text encoder's layers; it wants a GPU
  pairs: []  # sources and targets for MME, DANN and DALN, as in [[a, b], [a, c]]
  leave_one_out: false  # true tests whether uncertainty finds each domain when it was not learned
  unseen: {}  # the same for one corpus against those listed, as in c: [a, b]
  cohorts: []  # sizes of small site, such as [20, 40, 80], whose privacy is measured
  protection:  # of each site's contribution to `evimood`
    separation: 0.35  # how far one subject may move it, in deviations of the added noise
    least_per_class: 5  # a site with fewer training subjects of either label adds nothing
  classifier:  # of every method that is a network
    width: 128  # of its hidden layer
    epochs: 20  # for each domain
    batch_size: 64  # visits
    learning_rate: 0.001  # of Adam
    annealing_epochs: 10  # over which the penalty on misleading evidence comes in
  alignment:  # of udil-dd
    weight: 0.4  # of the MMD loss
    divergence: jensen-shannon  # or symmetric-kl
    threshold: by-class  # or global, or a fixed divergence
    negative_sensitivity: 0.0  # a class's threshold is its mean divergence plus this many deviations
    positive_sensitivity: 0.0  # the same for label 1
    certain_share: 0.8  # of each class; the less certain rest is not aligned

runtime:  # none of this changes a cache key
  workers: auto  # one for each core, as far as memory allows
  device: auto  # or cpu, cuda, mps
  gpu_workers: 4  # the most that use this machine's GPU at once
  scheduler:  # a Dask scheduler, such as tcp://head-node:8786; by default, this machine's cores
  patience_seconds: 600  # a worker that makes no progress for this long is stopped
  store: .evimood/store  # where costly results are kept; studies can share one
  weights:  # a folder of pretrained weights; by default, the user's cache
