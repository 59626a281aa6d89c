"""Sets QED nets beside the baselines, on one split of one table."""
