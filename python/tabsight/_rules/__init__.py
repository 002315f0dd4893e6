"""Which few rules predict it. The estimators need scikit-learn, so they load on first use."""
