"""Prefect flows, thin callers of the stages that DVC calls."""

import os

# Set before Prefect loads, and inherited by its server and by each flow run.
os.environ.update(
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
)
