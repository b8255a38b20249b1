import os

from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# This directory cannot be created, so only a test that names another one can read or download a model.
os.environ["PATSD_MODEL_DIRECTORY"] = f"{os.devnull}/models"

pytest_plugins = ["tests.harness.fixtures"]
