# For a team with its own Prefect server and work pool; `evimood serve` needs none of this.
# Set EVIMOOD_WORK_POOL to the pool's name and EVIMOOD_STUDY to this folder as its workers see it,
# then run `prefect deploy --all`. The workers need Evimood installed.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $EVIMOOD_STUDY }}"

deployments:
  - name: pool
    entrypoint: evimood.flows.study.extract_features
    parameters: &study
      study: "{{ $EVIMOOD_STUDY }}"
    work_pool: &pool
      name: "{{ $EVIMOOD_WORK_POOL }}"
  - name: pool
    entrypoint: evimood.flows.study.run_study
    parameters: *study
    work_pool: *pool
