"""How good the answers are. Each module of ``studies`` yields its figures from ``run()``."""
