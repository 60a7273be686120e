# The same in every study: edit params.yaml, not this file.
#
# `scan` fingerprints the raw files, the settings and the code, and each later stage depends on
# its own fingerprint. Outputs hold data about people, so DVC keeps no copy of them: `cache: false`
# and `persist: true` together switch off its cache and its run cache. Each stage replaces only
# the files that it wrote, and costly work is reused from Evimood's store.
stages:
  scan:
    cmd: evimood stage scan
    always_changed: true
    outs:
      - .evimood/fingerprints: {cache: false, persist: true}
  extract:
    cmd: evimood stage extract
    deps:
      - .evimood/fingerprints/extract.json
    outs:
      - features: {cache: false, persist: true}
  severity:
    cmd: evimood stage severity
    deps:
      - .evimood/fingerprints/severity.json
      - features
    outs:
      - models/severity: {cache: false, persist: true}
    metrics:
      - reports/metrics/severity.json: {cache: false, persist: true}
    plots:
      - reports/plots: {cache: false, persist: true, x: update, y: validation_mae}
  sequential:
    cmd: evimood stage sequential
    deps:
      - .evimood/fingerprints/sequential.json
      - features
    outs:
      - models/sequential: {cache: false, persist: true}
    metrics:
      - reports/metrics/sequential.json: {cache: false, persist: true}
  report:
    cmd: evimood stage report
    deps:
      - .evimood/fingerprints/report.json
      - features
      - models/severity
      - models/sequential
    outs:
      - reports/index.html: {cache: false, persist: true}
      - reports/data.html: {cache: false, persist: true}
      - reports/severity.html: {cache: false, persist: true}
      - reports/sequential.html: {cache: false, persist: true}
      - reports/paper: {cache: false, persist: true}
