"""Write customers.csv: a made-up churn table with an id, a leak, dates, numbers and gaps."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 2000
rng = np.random.default_rng(7)
contract = rng.choice(["monthly", "annual", "two-year"], ROWS, p=[0.5, 0.3, 0.2])
signup = np.datetime64("2024-01-01") + rng.integers(0, 1000, ROWS)
calls = rng.poisson(1.4, ROWS)
fee = np.round(rng.normal(55, 18, ROWS).clip(10), 2)

recent = signup > np.datetime64("2026-03-01")
risk = np.where(contract == "monthly", np.where(calls >= 3, 0.85, 0.08 + 0.62 * recent), 0.03)
churned = rng.random(ROWS) < risk

table = {
    "customer_id": [f"C{number:05}" for number in range(ROWS)],
    "contract": contract,
    "signup": signup,
    "support_calls": calls,
    "monthly_fee": np.where(rng.random(ROWS) < 0.04, np.nan, fee),
    "region": rng.choice(["North", "South", "East", "West"], ROWS),
    "exit_survey": np.where(churned, rng.choice(["price", "service", "moved"], ROWS), None),
    "churned": np.where(churned, "yes", "no"),
}
pd.DataFrame(table).to_csv(Path(__file__).with_name("customers.csv"), index=False)
