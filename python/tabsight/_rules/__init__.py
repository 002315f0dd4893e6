"""Which few rules predict it: SIRUS. It needs scikit-learn, so it loads on first use."""
