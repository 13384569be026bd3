import os
import random

import pytest


@pytest.fixture
def seed():
    value = int(os.environ.get("TROUPE_TEST_SEED") or random.randrange(1 << 32))
    print(f"TROUPE_TEST_SEED={value}")
    return value
