"""The rearing study, which simulates visual deprivation, critical periods and treatment."""
